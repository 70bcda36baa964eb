#include <fmt/format.h>

#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"
#include "results/diagnose/states.hpp"

namespace ncclbench::rules {
namespace {

Findings check_rank_died(const Cluster& cluster) {
  const std::vector<const Process*> dead = processes_with(cluster.report, Contact::gone);
  if (dead.empty() && cluster.report.ending != Ending::peer_lost) return {};
  Finding finding{.severity = Severity::error};
  for (const Process* process : dead) {
    blame(finding, cluster, *process);
    add_evidence(finding, Grade::observed,
                 fmt::format("process {} (pid {} on {}) is gone, and its host still answers", process->index,
                             process->pid.value_or(0), process->host));
  }
  for (const Evidence& line : whereabouts(cluster)) finding.evidence.push_back(line);
  finding.summary = culprits_of(finding) + " died";
  finding.fix = fmt::format("look for the cause{}: dmesg -T | grep -iE 'out of memory|killed|segfault|xid'",
                            on_hosts(finding.hosts));
  return {finding};
}

}  // namespace

Rule run_rank_died() {
  return {.id = "run.rank-died",
          .title = "A rank died",
          .explanation =
              "A process ended in the middle of the run: its host refuses the connection on which it had "
              "been listening. The errors of the other ranks follow from that.",
          .check = check_rank_died,
          .consequences = {"run.hang", "run.error", "run.interrupted"}};
}

}  // namespace ncclbench::rules
