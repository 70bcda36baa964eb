#include <fmt/format.h>

#include "results/analysis/states.hpp"
#include "results/analysis/symptoms.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

Findings check_interrupted(const analysis::ReportIndex& report_index) {
  if (report_index.report.ending != Ending::signal) return {};
  const std::vector<const Process*> awake = analysis::processes_with(report_index.report, Contact::answered);
  Finding finding{.severity = Severity::error,
                  .evidence = analysis::rank_states(report_index),
                  .fix = report_index.report.is_from_accept()
                             ? "allow the job more time, or shorten the test with --duration or --rounds"
                             : "allow the job more time, or shorten the sweep with -e or -n"};
  if (value_of(report_index.report.options, "run_cycles") == "0")
    finding.fix = "-N 0 runs until a signal ends it. For a run that finishes, give -N a number of cycles";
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

Findings check_cancellation(const analysis::ReportIndex& report_index, const Event& symptom) {
  if (symptom.kind != logged::cancelled) return {};
  const analysis::Events& signals = report_index.events(logged::cancelled);
  const bool at_time_limit =
      !analysis::mentioning(signals, {"TIME LIMIT", "walltime", "RUNLIMIT", "MaxRuntime", "Deadline"})
           .empty();
  const std::string reason = lower_case(analysis::detail_of(signals, "reason"));
  const std::string signal = analysis::detail_of(signals, "code");
  Finding finding{.severity = Severity::error,
                  .summary = fmt::format("the job {}, and shows no fault before that",
                                         at_time_limit     ? "reached its time limit"
                                         : !reason.empty() ? "was cancelled due to " + reason
                                         : !signal.empty() ? "was ended by " + signal
                                                           : "was ended from outside")};
  finding.fix = !analysis::did_work(report_index.report)
                    ? "the log shows no work done. If the job seemed stuck, run ncclbench under the same "
                      "launcher, which names the cause of a hang"
                : at_time_limit ? "allow it more time, unless its last step came long before the end"
                                : "start it again. If it was ended because it had stopped making progress, "
                                  "see ncclbench explain run.hang";
  if (signal == "SIGHUP")
    finding.fix =
        "its terminal was closed. Start it with setsid or in tmux: nohup does not protect the ranks of "
        "torchrun";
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
