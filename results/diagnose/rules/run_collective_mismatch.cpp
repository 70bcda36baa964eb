#include <fmt/format.h>
#include <fmt/ranges.h>

#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"
#include "results/support/text.hpp"

namespace ncclbench::rules {
namespace {

Findings check_collective_mismatch(const Cluster& cluster) {
  Finding finding{.severity = Severity::error, .fix = "give every rank the same options"};
  const auto keys = blame_differences(finding, cluster, &Process::options,
                                      [](const std::string& key) { return key != "timeout"; });
  if (keys.empty()) return {};
  finding.summary = fmt::format("{} would make other calls than the rest: the options differ in {}",
                                culprits_of(finding), fmt::join(keys, ", "));
  if (has(keys, "split"))
    finding.fix += ", and NCCL_TESTS_SPLIT too: mpiexec only passes it to other hosts with -x";
  return {finding};
}

}  // namespace

Rule run_collective_mismatch() {
  return {.id = "run.collective-mismatch",
          .title = "The ranks do not make the same calls",
          .explanation =
              "Ranks that differ in collective, size, type or count wait for each other for ever, or "
              "exchange garbage. ncclbench compares their options before it measures anything.",
          .check = check_collective_mismatch,
          .consequences = {"run.hang", "run.error"}};
}

}  // namespace ncclbench::rules
