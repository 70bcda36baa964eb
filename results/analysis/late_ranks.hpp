#pragma once

#include <string>
#include <vector>

#include "results/analysis/report_index.hpp"

namespace ncclbench::analysis {

/// The ranks that the others were waiting for when a logged job timed out.
struct LateRanks {
  std::vector<int> ranks;  // empty where the log does not single any out
  std::string reason;
  bool is_guess = false;
};

/// Those that a timeout names; or else the few that did not time out at all; or else those that timed out
/// in an earlier call than most. A timeout does not name its group, so dumps, where there are any, come
/// first.
LateRanks late_ranks(const ReportIndex& report_index);

}  // namespace ncclbench::analysis
