#pragma once

#include <tuple>

#include "results/traces/trace.hpp"

namespace ncclbench::traces {

/// Finds who waited for whom from several ranks' traces. A collective ends everywhere at about once, so the
/// rank that spent least in it came last, and the others waited for the difference. No clocks need agree.
class StragglerAnalysis {
 public:
  void add(int rank, const Trace& trace);

  /// Records `waits`, which stays empty where no call could be matched, and `waits_basis`.
  void record_waits(Workload& workload) const;

 private:
  /// The collective, and the group's layout and first rank.
  using GroupCallKey = std::tuple<std::string, Layout, int>;

  std::map<GroupCallKey, std::map<int, std::vector<float>>> durations_us_;  // by rank, in order
  std::map<int, RankWait> ranks_;
  bool times_are_issuing_ = false;
};

}  // namespace ncclbench::traces
