#include <fmt/format.h>

#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"
#include "results/diagnose/states.hpp"
#include "results/diagnose/symptoms.hpp"
#include "results/support/text.hpp"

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

/// The ranks that a log says are missing, or else those whose watchdog fired at an earlier call than the
/// rest.
void blame_laggards(Finding& finding, const Events& timeouts) {
  for (const std::string& word : split(detail_of(timeouts, "missing"), ", ")) {
    if (const std::optional<int> rank = parse_number<int>(word)) finding.ranks.push_back(*rank);
  }
  std::map<std::uint64_t, Events> by_sequence;
  for (const Event* event : timeouts) {
    if (const auto sequence = parse_number<std::uint64_t>(value_of(event->details, "sequence")))
      by_sequence[*sequence].push_back(event);
  }
  if (!finding.ranks.empty() || by_sequence.size() < 2) return;
  for (const Event* event : by_sequence.begin()->second) accuse(finding, *event);
  cite(finding, *by_sequence.rbegin()->second.front());
}

Findings check_logged_hang(const Cluster& cluster, const Event& symptom) {
  const bool never_worked = !did_work(cluster.report);
  const bool ends_early = symptom.kind == logged::cut_off || symptom.kind == logged::cancelled;
  const bool stuck = ends_early && never_worked && !mentions(symptom, {"preempt", "requeue"});
  const bool in_benchmark = ends_early && !never_worked && !cluster.events(logged::cut_off).empty();
  if (symptom.kind != logged::timeout && !stuck && !in_benchmark) return {};

  Finding finding{.severity = Severity::error};
  cite(finding, symptom);
  blame_laggards(finding, cluster.events(logged::timeout));
  if (!finding.ranks.empty()) {
    finding.summary = "the others wait for " + culprits_of(finding);
  } else if (in_benchmark) {
    finding.summary = "the log stops in the middle of a benchmark: it hung, was killed, or is still running";
  } else if (stuck) {
    finding.summary =
        "the log ends before any work is done: a rank never arrived, or a firewall or the wrong interface "
        "drops the connections";
  } else {
    finding.summary =
        "the ranks waited until a timeout, for one that is slow, stuck or gone, or for a network that drops "
        "their data (a firewall, the wrong interface or the MTU)";
  }
  finding.fix =
      "ncclbench doctor under the same launcher tells whether it is the network. If not, the culprit is a "
      "rank that printed no timeout: "
      "py-spy dump --pid PID, or gdb -p PID -batch -ex bt, shows where it waits";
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
      .check = check_hang,
      .check_symptom = check_logged_hang};
}

}  // namespace ncclbench::rules
