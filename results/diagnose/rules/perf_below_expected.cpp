#include <fmt/format.h>

#include "results/diagnose/rule.hpp"
#include "results/support/text.hpp"
#include "results/support/units.hpp"

namespace ncclbench::rules {
namespace {

Findings check_below_expected(const Cluster& cluster) {
  const Report& report = cluster.report;
  const std::optional<double> floor = parse_number<double>(value_of(report.options, "min_bw"));
  const double average = average_busbw(report.results);
  if (!floor || report.ending || report.results.empty() || meets_floor(average, *floor)) return {};
  return {
      {.severity = Severity::error,
       .summary = fmt::format("the average bus bandwidth is {} GB/s, and NCCL_TESTS_MIN_BW asks for {}",
                              format_figure(average), *floor),
       .evidence = {{Grade::observed,
                     "the average is over all sizes and both placements, and passes at 90% of the floor"}},
       .fix = "see the other findings, or compare with a good run: ncclbench compare GOOD.json THIS.json"}};
}

}  // namespace

Rule perf_below_expected() {
  return {.id = "perf.below-expected",
          .title = "The bandwidth is below what was expected",
          .explanation =
              "With `NCCL_TESTS_MIN_BW` set, the mean bus bandwidth over all rows must reach 90% of it, as "
              "in nccl-tests.",
          .check = check_below_expected};
}

}  // namespace ncclbench::rules
