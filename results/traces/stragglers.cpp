#include "results/traces/stragglers.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace ncclbench::traces {
namespace {

using DurationsByRank = std::map<int, std::vector<float>>;

/// False where a rank has no time for this call.
bool add_waits_of_call(std::map<int, RankWait>& waits, const DurationsByRank& ranks, std::size_t call) {
  const auto duration = [call](const auto& rank) { return rank.second[call]; };
  if (std::ranges::any_of(
          ranks, [](float us) { return std::isnan(us); }, duration))
    return false;
  const auto [last, first] = std::ranges::minmax_element(ranks, {}, duration);
  for (const auto& rank : ranks) waits[rank.first].waiting_us += duration(rank) - duration(*last);
  waits[last->first].waited_for_us += duration(*first) - duration(*last);
  if (duration(*first) > duration(*last)) ++waits[last->first].times_last;
  return true;
}

}  // namespace

void StragglerAnalysis::add(int rank, const Trace& trace) {
  ranks_[rank].rank = rank;
  times_are_issuing_ |= trace.times_are_issuing;
  for (const TracedCall& call : trace.calls) {
    const CallKind& kind = trace.kinds[call.kind];
    if (kind.collective == "send" || kind.collective == "recv") continue;
    durations_us_[{kind.collective, kind.layout, kind.layout.first_of(rank)}][rank].push_back(
        call.duration_us);
  }
}

void StragglerAnalysis::record_waits(Workload& workload) const {
  if (ranks_.size() < 2) return;
  std::map<int, RankWait> waits = ranks_;
  std::size_t shared = 0;
  std::size_t matched = 0;
  for (const auto& [meeting, ranks] : durations_us_) {
    if (ranks.size() < 2) continue;
    const auto [fewest, most] =
        std::ranges::minmax_element(ranks, {}, [](const auto& rank) { return rank.second.size(); });
    shared += most->second.size();
    if (fewest->second.size() != most->second.size()) continue;  // nothing says which call is missing
    for (std::size_t call = 0; call < most->second.size(); ++call)
      matched += add_waits_of_call(waits, ranks, call) ? 1U : 0U;
  }
  if (matched == 0) {
    workload.waits_basis = "no call has a time in each rank's trace: record the same steps on all ranks";
    return;
  }
  for (const auto& [rank, wait] : waits) workload.waits.push_back(wait);
  workload.waits_basis = fmt::format("from {} of {} shared calls", matched, shared);
  if (std::ssize(ranks_) < workload.world_size)
    workload.waits_basis += fmt::format(", in {} of the {} ranks", ranks_.size(), *workload.world_size);
  if (times_are_issuing_)
    workload.waits_basis += "; the traces have no GPU kernels, so this is only how long the CPU's calls took";
}

}  // namespace ncclbench::traces
