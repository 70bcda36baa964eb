#include "results/analysis/states.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

Findings check_interrupted(const analysis::ReportIndex& report_index) {
  if (report_index.report.ending != Ending::signal) return {};
  const std::vector<const Process*> awake = analysis::processes_with(report_index.report, Contact::answered);
  Finding finding{.severity = Severity::error,
                  .evidence = analysis::rank_states(report_index),
                  .fix = "allow the job more time, or shorten the sweep with -e or -n"};
  if (!awake.empty() && awake.front()->state->phase <= Phase::mpi_init)
    finding.fix =
        "the job was still starting, so read the launcher's messages: it ends all ranks if one cannot start";
  std::string signal = "a signal";
  std::size_t signalled = 0;
  for (const Process* process : awake) {
    if (process->state->signal.empty()) continue;
    signal = process->state->signal;
    ++signalled;
    add_culprit_process(finding, report_index, *process);
  }
  finding.summary = signal + " ended the run";
  if (signalled > 0 && signalled < awake.size()) {
    finding.summary += ": it was sent to " + culprits_of(finding);
  } else {
    finding.ranks.clear();  // a signal to the whole job has no culprit
    finding.hosts.clear();
  }
  return {finding};
}

Findings check_cancellation(const analysis::ReportIndex& /*report_index*/, const Event& symptom) {
  if (symptom.kind != logged::cancelled) return {};
  Finding finding{.severity = Severity::error,
                  .summary = "the job was ended from outside, and shows no fault before that",
                  .fix =
                      "if its last step came long before the end, it hung: see ncclbench explain run.hang. "
                      "Otherwise allow it more time"};
  add_log_evidence(finding, symptom);
  return {finding};
}

}  // namespace

Rule run_interrupted() {
  return {.id = ids::run_interrupted,
          .title = "A signal ended the run",
          .explanation =
              "The run was ended from outside: by Ctrl-C, or by a scheduler at its time limit. The report "
              "holds what had been measured.",
          .check = check_interrupted,
          .check_symptom = check_cancellation};
}

}  // namespace ncclbench::diagnose::rules
