#include <fmt/format.h>

#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"
#include "results/diagnose/states.hpp"

namespace ncclbench::rules {
namespace {

Findings check_error(const Cluster& cluster) {
  Finding finding{
      .severity = Severity::error,
      .fix = "start from the first error above; ncclbench doctor under the same launcher checks the set-up"};
  std::string first_error;
  for (const Process* process : processes_with(cluster.report, Contact::answered)) {
    if (process->state->error.empty()) continue;
    if (first_error.empty()) first_error = process->state->error;
    blame(finding, cluster, *process);
    add_evidence(finding, Grade::declared, describe_state(*process->state));
  }
  if (first_error.empty()) return {};
  for (const Event* warning : cluster.events("nccl.warn")) {
    add_evidence(finding, Grade::declared, fmt::format("NCCL on {}: {}", warning->host, warning->text));
  }
  finding.summary = fmt::format("{}: {}", culprits_of(finding), first_error);
  return {finding};
}

}  // namespace

Rule run_error() {
  return {.id = "run.error",
          .title = "MPI, NCCL or CUDA returned an error",
          .explanation =
              "A call failed, and no other rule knows why. The evidence has the library's own words, and the "
              "first warnings in NCCL's log, which are more often the cause than its last.",
          .check = check_error,
          .consequences = {"run.hang"}};
}

}  // namespace ncclbench::rules
