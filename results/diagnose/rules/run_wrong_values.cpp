#include <fmt/format.h>

#include "results/common/ranges.hpp"
#include "results/common/text.hpp"
#include "results/common/units.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

std::string describe_wrong_row(const Row& row) {
  std::string text =
      is_step(row.collective)
          ? fmt::format("the {}: {} wrong", row.collective, count_of(*row.wrong, "element"))
          : fmt::format("{} of {} {}{}, {}: {} wrong", row.collective.empty() ? "a call" : row.collective,
                        format_size(row.bytes), row.datatype, row.op.empty() ? "" : " " + row.op,
                        row.in_place ? "in place" : "out of place", count_of(*row.wrong, "element"));
  if (!row.wrong_ranks.empty()) {
    const WrongValues& first = row.wrong_ranks.front();
    text += fmt::format(", the first on rank {} at index {}", first.rank, first.first_index);
  }
  return text;
}

Findings check_wrong_values(const analysis::ReportIndex& report_index) {
  Finding finding{
      .severity = Severity::error,
      .fix =
          "run the failing size again with -c 100. If one rank stays wrong, check its GPU and NIC "
          "(nvidia-smi -q -d ECC); if all do, try NCCL_PROTO=Simple, then another library version"};
  std::size_t rows = 0;
  for_each_row(report_index.report, [&](const Row& row) {
    if (row.wrong.value_or(0) == 0) return;
    if (++rows <= 3) finding.evidence.push_back({Grade::observed, describe_wrong_row(row)});
    for (const WrongValues& wrong : row.wrong_ranks) finding.ranks.push_back(wrong.rank);
  });
  if (rows == 0) return {};

  finding.ranks = sorted_unique(std::move(finding.ranks));
  for (const Rank& rank : report_index.report.ranks) {
    const bool wrong = std::binary_search(finding.ranks.begin(), finding.ranks.end(), rank.rank);
    if (wrong && !rank.host.empty()) finding.hosts.push_back(rank.host);
  }
  finding.summary = fmt::format("{} gave wrong values{}", count_of(rows, "check"),
                                finding.ranks.empty() ? "" : " on " + format_ranks(finding.ranks));
  return {finding};
}

Findings check_logged_wrong_values(const analysis::ReportIndex& report_index) {
  return from_events(report_index, ids::run_wrong_values, "the benchmark found wrong values",
                     "ncclbench under the same launcher names the sizes and ranks; then try "
                     "NCCL_P2P_DISABLE=1 and NCCL_NET_GDR_LEVEL=LOC in turn");
}

}  // namespace

Rule run_wrong_values() {
  return {.id = ids::run_wrong_values,
          .title = "A collective gave a wrong result",
          .explanation =
              "The test data is built so that no order of reduction can round or overflow. A difference is "
              "therefore a fault in a GPU, a link or the library, and never rounding. The finding names the "
              "ranks "
              "whose output was wrong; a reduction spreads one rank's fault to all of them.",
          .check = check_wrong_values,
          .check_events = check_logged_wrong_values};
}

}  // namespace ncclbench::diagnose::rules
