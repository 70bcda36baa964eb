#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "results/model/report.hpp"

namespace ncclbench::verdict {

/// A leaf whose uplinks carry too little. It points into the report.
struct WeakLeaf {
  std::string leaf;                  // empty for hosts that are only suspected to share one
  const UplinkTest* best = nullptr;  // of its tests in that cycle
  double due_GBps = 0;
  std::size_t bad_tests = 0;
  std::vector<std::string> hosts;  // of those tests, at both ends
};

/// What the tests of the uplinks say.
struct UplinkVerdicts {
  std::vector<WeakLeaf> weak;
  std::vector<std::string> suspects;  // in the latest cycle, with too few tests so far

  /// Where most leaves cannot carry all that their hosts send: by which factor.
  std::optional<double> oversubscription;

  /// By leaf, the most that it carried, as a share of what was due.
  std::map<std::string, double> shares;
};

/// A test is slow for either of its two leaves. So a leaf is weak if the most that it ever carried is too
/// little in three tests, with two partners that have carried more. Too little is less than its hosts
/// reach one pair at a time, and less than most leaves carry.
UplinkVerdicts judge_uplinks(const std::vector<UplinkTest>& tests, double tolerance);

}  // namespace ncclbench::verdict
