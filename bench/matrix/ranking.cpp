#include "bench/matrix/ranking.hpp"

#include <fmt/format.h>

#include "results/common/statistics.hpp"
#include "results/common/text.hpp"
#include "results/common/units.hpp"
#include "results/compare/compare.hpp"
#include "results/diagnose/outcome.hpp"
#include "results/model/finding_ids.hpp"

namespace ncclbench::matrix {
namespace {

std::vector<double> sorted_bandwidths(const compare::RunSet& runs) {
  std::vector<double> bandwidths;
  for (const Report& report : runs.reports) {
    if (!diagnose::is_valid_run(report) || !(report.summary.sustained_busbw_GBps > 0)) return {};
    bandwidths.push_back(*report.summary.sustained_busbw_GBps);
  }
  std::ranges::sort(bandwidths);
  return bandwidths;
}

bool ran_well(const compare::RunSet& runs) {
  return std::ranges::all_of(runs.reports, diagnose::is_valid_run);
}

}  // namespace

compare::Comparison compare_matrix(std::vector<compare::RunSet> configurations) {
  const std::string first = configurations.at(0).label;
  if (const auto valid = std::ranges::find_if(configurations, ran_well); valid != configurations.end())
    std::rotate(configurations.begin(), valid, valid + 1);
  const compare::RunSet& baseline = configurations[0];

  compare::Comparison comparison = compare::compare(configurations, {.force = true});
  std::erase_if(comparison.findings,
                [](const Finding& finding) { return finding.id == ids::perf_regression; });
  for (Finding finding : baseline.reports.at(0).findings) {
    finding.summary = baseline.label + ": " + finding.summary;
    if (finding.severity == Severity::warning) comparison.findings.push_back(std::move(finding));
  }
  if (baseline.label != first)
    comparison.notes.push_back(
        fmt::format("{} did not run successfully, so {} is the baseline", first, baseline.label));
  return comparison;
}

std::optional<double> sustained_of(const compare::RunSet& runs) {
  const std::vector<double> bandwidths = sorted_bandwidths(runs);
  return bandwidths.empty() ? std::nullopt : std::optional(median(bandwidths));
}

bool is_faster(const compare::RunSet& challenger, const compare::RunSet& holder) {
  const std::vector<double> ours = sorted_bandwidths(challenger);
  const std::vector<double> theirs = sorted_bandwidths(holder);
  if (ours.empty() || theirs.empty()) return !ours.empty();
  const double margin = std::min(ours.size(), theirs.size()) < 3 ? 1.2 : 1.1;
  return ours.front() > theirs.back() && median(ours) >= margin * median(theirs);
}

const compare::RunSet& winner_of(const compare::RunSet& holder,
                                 const std::vector<compare::RunSet>& challengers) {
  const compare::RunSet* winner = &holder;
  for (const compare::RunSet& challenger : challengers) {
    if (is_faster(challenger, holder) && sustained_of(challenger) > sustained_of(*winner))
      winner = &challenger;
  }
  return *winner;
}

std::string reason_for_winner(const compare::RunSet& winner, const compare::RunSet& by_default) {
  const double ours = sustained_of(winner).value_or(0);
  const std::optional<double> theirs = sustained_of(by_default);
  if (winner.label == by_default.label)
    return fmt::format("nothing was measured to be faster than the default's {} GB/s", format_figure(ours));
  const std::string measured =
      fmt::format("{} sustains {} GB/s over {} {}", winner.label, format_figure(ours), winner.reports.size(),
                  winner.reports.size() == 1 ? "launch" : "launches");
  if (!theirs) return measured + ", and the default does not run successfully";
  std::string reason =
      fmt::format("{}, {:.2f} times the default's {}", measured, ours / *theirs, format_figure(*theirs));
  const compare::Comparison pair = compare::compare({by_default, winner}, {.force = true});
  for (const compare::Change& change : pair.configurations.at(1).changes) {
    if (change.verdict == compare::Verdict::slower)
      return fmt::format("{}; but from {} to {} it takes {:.0f}% longer", reason,
                         format_size(change.from_bytes), format_size(change.to_bytes), change.time_percent);
  }
  return reason;
}

std::string nccl_conf_text(const Settings& variables, const std::string& reason) {
  std::string text = fmt::format("# ncclbench matrix --auto: {}\n", printable(reason));
  for (const auto& [name, value] : variables) {
    if (name.starts_with("NCCL_") && name != "NCCL_CONF_FILE")
      text += fmt::format("{}={}\n", name, printable(value));
  }
  return text;
}

}  // namespace ncclbench::matrix
