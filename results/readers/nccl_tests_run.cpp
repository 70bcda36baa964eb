#include "results/readers/nccl_tests_run.hpp"

#include <fmt/format.h>

#include "results/common/units.hpp"
#include "results/readers/inference.hpp"

namespace ncclbench::readers {
namespace {

/// With NCCL_TESTS_SPLIT, a communicator is one group of the listed ranks.
std::optional<int> communicator_size(const Report& report) {
  const auto members = std::count_if(report.ranks.begin(), report.ranks.end(), [&](const Rank& rank) {
    return rank.group == report.ranks.front().group;
  });
  return static_cast<std::size_t>(members) == report.ranks.size() ? report.rank_count
                                                                  : static_cast<int>(members);
}

void name_collective_and_ranks(NcclTestsRun& run) {
  Report& report = run.report;
  const Inference known{from_name<Collective>(run.collective), communicator_size(report)};
  const bool is_foreign = !run.collective.empty() && !known.collective;
  const Inference inferred = is_foreign ? known : infer_from_table(report.results, run.layout, known);
  if (inferred.collective && !known.collective) {
    run.collective = name(*inferred.collective);
    report.notes.emplace_back("the collective is worked out from the table, since the file does not name it");
  }
  if (inferred.ranks && !known.ranks) {
    report.rank_count = inferred.ranks;
    report.notes.emplace_back("the rank count is worked out from the table, since the file lists no ranks");
  }
  if (!run.collective.empty()) report.options["collective"] = run.collective;

  for (Row& row : report.results) {
    row.collective = run.collective;
    if (inferred.collective && !dataflow_of(*inferred.collective).reduces()) row.op.clear();
  }
}

void settle_status(NcclTestsRun& run) {
  Report& report = run.report;
  for (Row& row : report.results) {
    if (row.wrong != deviation_checked) continue;
    row.wrong = run.values_in_bounds == true ? std::optional<std::uint64_t>(0) : std::nullopt;
  }
  if (run.unfinished_bytes)
    report.notes.push_back("the table stops within the row of " + format_size(*run.unfinished_bytes));
  if (report.status == Status::failed) return;

  const bool is_excerpt = !run.announced && !run.concluded && !run.unfinished_bytes;
  report.status = (run.concluded || is_excerpt) && !report.results.empty() ? Status::ok : Status::incomplete;
  if (is_excerpt && report.status == Status::ok) {
    report.notes.emplace_back("the file holds a bare table, which cannot show whether the run finished");
  }
}

}  // namespace

Report report_of(NcclTestsRun run, DeclaredUse& declared) {
  Report& report = run.report;
  set_ranks(report, run.ranks);
  for (Process& process : report.processes) {
    process.versions = run.versions;
    if (process.gpus.empty() || !contains(process.gpus.front().name, "AMD")) continue;
    report.tool = "rccl-tests";
  }
  report.processes.front().settings = run.settings;
  declared.add_to_report(report);
  name_collective_and_ranks(run);
  settle_status(run);
  conclude(report);
  return std::move(report);
}

}  // namespace ncclbench::readers
