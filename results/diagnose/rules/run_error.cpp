#include <fmt/format.h>

#include "results/analysis/states.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/fixes.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

/// The processes with an error, without those that only heard of another's.
std::vector<const Process*> first_to_fail(const Report& report) {
  std::vector<const Process*> failed = analysis::processes_with(report, Contact::answered);
  std::erase_if(failed, [](const Process* process) { return process->state->error.empty(); });
  const auto is_bystander = [](const Process* process) {
    return contains(process->state->error, "remote process exited");
  };
  if (!std::all_of(failed.begin(), failed.end(), is_bystander)) std::erase_if(failed, is_bystander);
  return failed;
}

Findings check_error(const analysis::ReportIndex& report_index) {
  Finding finding{
      .severity = Severity::error,
      .fix = "start from the first error above; ncclbench doctor under the same launcher checks the set-up"};
  std::string first_error;
  for (const Process* process : first_to_fail(report_index.report)) {
    if (first_error.empty()) first_error = process->state->error;
    add_culprit_process(finding, report_index, *process);
    add_evidence(finding, Grade::declared, analysis::describe_state(*process->state));
  }
  if (first_error.empty()) return {};
  for (const Event* warning : report_index.events("nccl.warn")) {
    add_evidence(finding, Grade::declared, fmt::format("NCCL on {}: {}", warning->host, warning->text));
  }
  finding.summary = fmt::format("{}: {}", culprits_of(finding), first_error);
  return {finding};
}

Findings check_bare_error(const analysis::ReportIndex& report_index, const Event& symptom) {
  if (symptom.kind != logged::library_error) return {};
  const char* candidates =
      analysis::mentions(symptom, {"system error", "SystemError", "error 2"})
          ? "a full /dev/shm, the wrong interface, a firewall, or the limit on locked memory"
      : analysis::mentions(symptom, {"cuda", "error 1"})
          ? "a GPU out of memory, a driver that is too old, or broken peer-to-peer access"
      : analysis::mentions(symptom, {"usage", "error 5"})
          ? "two ranks on one GPU, or an interface or network setting that matches nothing"
      : analysis::mentions(symptom, {"MPI"})
          ? "an interface setting that matches nothing, or a peer that has ended"
          : "an interface setting that matches nothing, mixed versions, or a peer that has ended";
  Finding finding{
      .severity = Severity::error,
      .summary = fmt::format(
          "a library call failed and no rule knows why from this log; the usual causes are {}", candidates),
      .fix = "run it again, and give every rank's output to ncclbench explain: " +
             (analysis::mentions(symptom, {"MPI_"})
                  ? launch_with(report_index.report, {{"OMPI_MCA_btl_base_verbose", "30"}})
                  : launch_with(report_index.report, {{"NCCL_DEBUG", "INFO"}}))};
  const analysis::Events& warnings = report_index.events(logged::error);
  if (!warnings.empty() && warnings.front() < &symptom) add_log_evidence(finding, *warnings.front());
  add_culprit(finding, symptom);
  return {finding};
}

}  // namespace

Rule run_error() {
  return {.id = ids::run_error,
          .title = "MPI, NCCL or CUDA returned an error",
          .explanation =
              "A call failed, and no other rule knows why. The evidence has the library's error message, and "
              "the first warnings in NCCL's log, which show the cause more often than the last ones.",
          .check = check_error,
          .consequences = {ids::run_hang},
          .check_symptom = check_bare_error};
}

}  // namespace ncclbench::diagnose::rules
