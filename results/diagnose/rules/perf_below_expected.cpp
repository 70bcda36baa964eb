#include <fmt/format.h>

#include "results/analysis/cpus.hpp"
#include "results/common/text.hpp"
#include "results/common/units.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

Findings check_against_floor(const analysis::ReportIndex& report_index) {
  const Report& report = report_index.report;
  const std::optional<double> floor = parse_number<double>(value_of(report.options, "min_bw"));
  const double average = average_busbw(report.results);
  if (!floor || report.ending || report.results.empty() || meets_floor(average, *floor)) return {};
  return {
      {.severity = Severity::error,
       .summary = fmt::format("the average bus bandwidth is {} GB/s, and NCCL_TESTS_MIN_BW asks for {}",
                              format_figure(average), *floor),
       .evidence = {{Grade::observed,
                     "the average is over all sizes and both placements, and passes at 90% of that minimum"}},
       .fix = "see the other findings, or compare with a good run: ncclbench compare GOOD.json THIS.json"}};
}

Findings check_against_hardware(const analysis::ReportIndex& report_index) {
  const Report& report = report_index.report;
  if (!report.expected || !report.expected->percent) return {};
  const Expectation& expected = *report.expected;
  // Healthy clusters of many hosts reach 85%. Over MPI and TCP the method alone can halve the figure.
  const double least_percent = expected.inferred ? 40 : 70;
  if (*expected.percent >= least_percent || (expected.inferred && analysis::is_oversubscribed(report_index)))
    return {};
  return {{.severity = expected.inferred ? Severity::info : Severity::warning,
           .summary = fmt::format("the run sustains {} GB/s, {:.0f}% of the {} GB/s that are expected",
                                  format_figure(report.summary.sustained_busbw_GBps.value_or(0)),
                                  *expected.percent, format_figure(expected.busbw_GBps)),
           .evidence = {{Grade::predicted, expected.basis}},
           .fix = "ncclbench accept finds a slow host or rail, and ncclbench matrix --auto looks for better "
                  "settings"}};
}

Findings check_below_expected(const analysis::ReportIndex& report_index) {
  const Findings findings = check_against_floor(report_index);
  return findings.empty() ? check_against_hardware(report_index) : findings;
}

}  // namespace

Rule perf_below_expected() {
  return {.id = ids::perf_below_expected,
          .title = "The bandwidth is below what was expected",
          .explanation =
              "With `NCCL_TESTS_MIN_BW` set, the mean bus bandwidth over all rows must reach 90% of it, as "
              "in nccl-tests. Otherwise the sustained bandwidth must reach 70% of what the rails in use or "
              "the GPUs' published figure give for this collective, if the sizes were large enough to peak. "
              "Where that reference is only inferred, less than 40% is reported as information.",
          .check = check_below_expected};
}

}  // namespace ncclbench::diagnose::rules
