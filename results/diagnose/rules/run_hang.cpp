#include <fmt/format.h>

#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"
#include "results/diagnose/states.hpp"

namespace ncclbench::rules {
namespace {

/// Of ranks at the same call, those still inside it are behind those that are past it.
std::vector<const Process*> furthest_behind(std::vector<const Process*> processes) {
  const auto position = [](const Process* process) {
    return std::tuple(process->state->phase, process->state->sequence, !process->state->in_library);
  };
  const std::size_t all = processes.size();
  if (all == 0) return {};
  const auto least =
      position(*std::min_element(processes.begin(), processes.end(), [&](const Process* a, const Process* b) {
        return position(a) < position(b);
      }));
  std::erase_if(processes, [&](const Process* process) { return position(process) != least; });
  return processes.size() < all ? processes : std::vector<const Process*>();
}

Findings check_hang(const Cluster& cluster) {
  const Report& report = cluster.report;
  const std::vector<const Process*> silent = processes_with(report, Contact::frozen);
  const std::vector<const Process*> awake = processes_with(report, Contact::answered);
  if ((report.ending != Ending::stall && silent.empty()) || awake.empty()) return {};

  const std::vector<const Process*> culprits = silent.empty() ? furthest_behind(awake) : silent;
  Finding finding{.severity = Severity::error,
                  .summary = describe_state(*awake.front()->state),
                  .evidence = whereabouts(cluster)};
  for (const Process* process : culprits) blame(finding, cluster, *process);
  const Process& first = *(culprits.empty() ? awake : culprits).front();
  finding.fix = fmt::format(
      "run it again with --timeout 0, and on {} see where the process waits: ps -o stat,wchan -C ncclbench; "
      "gdb -p PID -batch -ex 'thread apply all bt'",
      first.host);

  if (!silent.empty()) {
    finding.summary = culprits_of(finding) + " stopped answering, and the others wait";
    finding.evidence.insert(
        finding.evidence.begin(),
        {Grade::observed, fmt::format("{} accepts connections for pid {}, but the process is silent: it is "
                                      "stopped, traced or stuck in the kernel",
                                      first.host, first.pid.value_or(0))});
  } else if (!culprits.empty()) {
    finding.summary =
        fmt::format("the others wait for {}: {}", culprits_of(finding), describe_state(*first.state));
  } else if (first.state->phase == Phase::mpi_init) {
    finding.fix =
        "MPI_Init waits for every rank. One that printed no line above has not reached it: check its host, "
        "and any script that starts it";
  }
  return {finding};
}

}  // namespace

Rule run_hang() {
  return {
      .id = "run.hang",
      .title = "The run stopped making progress",
      .explanation =
          "For the whole timeout no rank completed a call and no payload moved, and no fault of the network "
          "explains it. The finding names the ranks that do not answer, or else those that are behind. A "
          "stopped process is told from a lost host by its kernel, which still accepts connections.",
      .check = check_hang};
}

}  // namespace ncclbench::rules
