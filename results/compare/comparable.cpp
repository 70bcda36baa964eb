#include "results/compare/comparable.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "results/common/text.hpp"
#include "results/common/units.hpp"
#include "results/diagnose/outcome.hpp"

namespace ncclbench::compare {
namespace {

/// Something that makes figures mean different things.
struct Aspect {
  std::string_view name;
  std::string (*of)(const Report&);
};

constexpr Aspect backend_aspect{"backend", [](const Report& report) { return report.backend; }};
constexpr Aspect timing_aspect{"timing method", [](const Report& report) { return report.timing; }};
constexpr Aspect ranks_aspect{"rank count", [](const Report& report) {
                                return report.rank_count ? std::to_string(*report.rank_count) : std::string();
                              }};

constexpr Aspect workload_aspect{"workload", [](const Report& report) {
                                   return report.workload ? describe_work(*report.workload)
                                                          : std::string("a sweep");
                                 }};

/// A run that failed may have been cut off in its list of ranks, and is not compared anyway.
std::set<std::string> values_of(const Aspect& aspect, const RunSet& runs) {
  std::set<std::string> values;
  for (const Report& report : runs.reports) {
    if (diagnose::is_valid_run(report)) values.insert(aspect.of(report));
  }
  values.erase("");
  return values;
}

/// The collectives whose size is a rank's block, or those whose size is not.
std::set<std::string> collectives_sized(const RunSet& runs, bool per_rank) {
  std::set<std::string> collectives;
  for (const Report& report : runs.reports) {
    if ((value_of(report.options, std::string(sizes_option)) == sizes_per_rank) != per_rank) continue;
    for (const Row& row : report.results) collectives.insert(row.collective);
  }
  return collectives;
}

std::string describe_sweep(const std::vector<Series>& all) {
  if (all.empty()) return "no timed size";
  const auto& sizes = all.front().launches.front().sizes;
  return fmt::format("{} from {} to {}", series_name(all.front().key), format_size(sizes.begin()->first),
                     format_size(sizes.rbegin()->first));
}

}  // namespace

std::string why_mixed(const RunSet& runs) {
  // Several rank counts are no mix, since each is a series of its own: IMB prints them in one run.
  for (const Aspect& aspect : {backend_aspect, timing_aspect, workload_aspect}) {
    const std::set<std::string> values = values_of(aspect, runs);
    if (values.size() > 1)
      return fmt::format("its runs differ in {} ({})", aspect.name, fmt::join(values, ", "));
  }
  return "";
}

std::string why_incomparable(const RunSet& baseline, const RunSet& other) {
  for (const Aspect& aspect : {backend_aspect, timing_aspect, ranks_aspect, workload_aspect}) {
    const std::set<std::string> ours = values_of(aspect, baseline);
    const std::set<std::string> theirs = values_of(aspect, other);
    const bool shared = std::any_of(ours.begin(), ours.end(),
                                    [&](const std::string& value) { return theirs.contains(value); });
    if (ours.empty() || theirs.empty() || shared) continue;
    return fmt::format("the {} differs ({} against {})", aspect.name, fmt::join(ours, ", "),
                       fmt::join(theirs, ", "));
  }
  for (const bool per_rank : {false, true}) {
    const std::set<std::string> theirs = collectives_sized(other, !per_rank);
    for (const std::string& collective : collectives_sized(baseline, per_rank)) {
      if (!theirs.contains(collective)) continue;
      return fmt::format("the size of {} is one rank's block in one and the whole buffer in the other",
                         collective);
    }
  }
  return "";
}

std::string why_unpaired(const std::vector<Series>& baseline, const std::vector<Series>& other) {
  return fmt::format("they have no size in common for any collective and datatype ({} against {})",
                     describe_sweep(baseline), describe_sweep(other));
}

}  // namespace ncclbench::compare
