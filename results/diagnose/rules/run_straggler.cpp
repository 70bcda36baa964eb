#include <fmt/format.h>

#include "results/analysis/cpus.hpp"
#include "results/common/statistics.hpp"
#include "results/common/units.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

/// Stopped, swapped out or asleep: neither running nor ready to.
void blame_absent_ranks(Finding& finding, const analysis::ReportIndex& report_index) {
  std::vector<const Process*> timed;
  std::vector<double> shares;
  for (const Process& process : report_index.report.processes) {
    if (!process.cpu_use || process.cpu_use->timed_s < 0.3) continue;
    timed.push_back(&process);
    shares.push_back(1 - (process.cpu_use->running_s + process.cpu_use->queued_s) / process.cpu_use->timed_s);
  }
  if (timed.size() < 2) return;
  const double usual = timed.size() == 2 ? std::min(shares[0], shares[1]) : median(shares);
  for (std::size_t i = 0; i < timed.size(); ++i) {
    if (usual > 0.1 || shares[i] < usual + 0.2) continue;  // a library that sleeps as it waits tells nothing
    add_culprit_process(finding, report_index, *timed[i]);
    add_evidence(
        finding, Grade::observed,
        fmt::format(
            "process {} was stopped or asleep for {:.0f}% of the timed calls, and the others for {:.0f}%",
            timed[i]->index, 100 * shares[i], 100 * std::max(usual, 0.0)));
  }
}

void blame_slow_ranks(Finding& finding, const analysis::ReportIndex& report_index) {
  const Report& report = report_index.report;
  std::size_t rows = 0;
  std::map<std::size_t, std::vector<double>> ratios;  // by rank, where it stood out
  for (const Row& row : report.results) {
    // With a root, or at small sizes, ranks do different amounts of work.
    if (row.root || row.bytes < 256 * KiB || row.rank_times_us.size() < 3 ||
        row.rank_times_us.size() != report.ranks.size())
      continue;
    ++rows;
    const double usual = median(row.rank_times_us);
    for (std::size_t rank = 0; rank < row.rank_times_us.size(); ++rank) {
      const double ratio = row.rank_times_us[rank] / usual;
      if (ratio > 1.5 || ratio < 0.5) ratios[rank].push_back(ratio);
    }
  }
  for (const auto& [rank, seen] : ratios) {
    if (rows < 4 || seen.size() * 10 < rows * 8) continue;
    finding.ranks.push_back(report.ranks[rank].rank);
    if (!report.ranks[rank].host.empty()) finding.hosts.push_back(report.ranks[rank].host);
    add_evidence(finding, Grade::observed,
                 fmt::format("rank {} takes {} times the others' time in {} of {} large rows{}", rank,
                             format_figure(median(seen)), seen.size(), rows,
                             median(seen) < 1 ? ": it comes last, and never waits" : ""));
  }
}

Findings check_straggler(const analysis::ReportIndex& report_index) {
  if (report_index.report.ending) return {};
  Finding finding;
  blame_absent_ranks(finding, report_index);
  if (finding.evidence.empty() && !analysis::is_oversubscribed(report_index))
    blame_slow_ranks(finding, report_index);
  if (finding.evidence.empty()) return {};
  finding.summary = "the others wait for " + culprits_of(finding);
  finding.fix = fmt::format(
      "look{} for swapping, a debugger or throttled clocks: vmstat 1; nvidia-smi -q -d PERFORMANCE",
      on_hosts(finding.hosts));
  return {finding};
}

}  // namespace

Rule run_straggler() {
  return {.id = ids::run_straggler,
          .title = "One rank delays the others",
          .explanation =
              "A collective ends when its last rank does, and the mean over ranks hides which that is. A "
              "rank is named where it was stopped or asleep for much more of the timed calls than the "
              "others; or where its own time differs from the others' by half or more at nearly every large "
              "size. `-a 3` reports the slowest rank's time.",
          .check = check_straggler,
          .consequences = {ids::run_noisy}};
}

}  // namespace ncclbench::diagnose::rules
