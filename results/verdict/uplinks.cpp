#include "results/verdict/uplinks.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "results/common/statistics.hpp"
#include "results/common/text.hpp"

namespace ncclbench::verdict {
namespace {

using UplinkTests = std::vector<const UplinkTest*>;

const UplinkTest* best_of(const UplinkTests& tests) {
  return *std::ranges::max_element(tests, {}, &UplinkTest::total_GBps);
}

/// What most leaves carry, where that is less than their hosts could send.
double usual_capacity(const std::map<std::string, UplinkTests>& by_leaf, double tolerance,
                      UplinkVerdicts& verdicts) {
  std::vector<double> totals, ratios;
  for (const auto& [leaf, tests] : by_leaf) {
    const UplinkTest& best = *best_of(tests);
    if (best.total_GBps <= 0 || best.total_GBps >= (1 - tolerance) * best.unshared_GBps) continue;
    totals.push_back(best.total_GBps);
    ratios.push_back(best.unshared_GBps / best.total_GBps);
  }
  // A leaf that is fully loaded and not limited shows that the design allows more.
  const double usual = median(totals);
  const auto is_unlimited = [&](const auto& entry) {
    const UplinkTest& best = *best_of(entry.second);
    return best.total_GBps >= (1 - tolerance) * best.unshared_GBps &&
           (1 - tolerance) * best.total_GBps > usual;
  };
  if (2 * totals.size() <= by_leaf.size() || std::ranges::any_of(by_leaf, is_unlimited))
    return std::numeric_limits<double>::infinity();
  verdicts.oversubscription = median(ratios);
  return usual;
}

void judge_cycle(const std::map<std::string, UplinkTests>& by_leaf, double tolerance,
                 UplinkVerdicts& verdicts) {
  const double capacity = usual_capacity(by_leaf, tolerance, verdicts);
  std::map<std::string, const UplinkTest*> bests;
  for (const auto& [leaf, tests] : by_leaf) bests[leaf] = best_of(tests);
  verdicts.suspects.clear();
  for (const auto& [leaf, tests] : by_leaf) {
    WeakLeaf weak{leaf, bests.at(leaf)};
    const double carried = weak.best->total_GBps;
    std::set<std::string> partners;
    for (const UplinkTest* test : tests) {
      const std::string& partner = test->switches[test->switches[0] == leaf ? 1 : 0];
      const double due = std::min(test->unshared_GBps, capacity);
      if (carried >= (1 - tolerance) * std::min(due, bests.at(partner)->total_GBps)) continue;
      if (partners.insert(partner).second && partners.size() <= 2)
        weak.hosts.insert(weak.hosts.end(), test->hosts.begin(), test->hosts.end());
      weak.due_GBps = std::max(weak.due_GBps, due);
      ++weak.bad_tests;
    }
    const double share = carried / std::max(weak.due_GBps, std::min(weak.best->unshared_GBps, capacity));
    double& least = verdicts.shares.try_emplace(leaf, share).first->second;
    const bool is_known = std::ranges::find(verdicts.weak, leaf, &WeakLeaf::leaf) != verdicts.weak.end();
    if (partners.size() >= 2 && weak.bad_tests >= 3 && !is_known) {
      weak.hosts = sorted_unique(std::move(weak.hosts));
      verdicts.weak.push_back(weak);
      least = share;
    } else if (weak.bad_tests > 0 && !is_known) {
      verdicts.suspects.push_back(leaf);
    }
  }
}

}  // namespace

UplinkVerdicts judge_uplinks(const std::vector<UplinkTest>& tests, double tolerance) {
  std::map<int, std::map<std::string, UplinkTests>> by_cycle;
  std::map<int, UplinkTests> of_unknown_leaf;
  for (const UplinkTest& test : tests) {
    if (!(test.unshared_GBps > 0)) continue;
    if (test.switches.size() != 2) {
      of_unknown_leaf[test.cycle].push_back(&test);
      continue;
    }
    for (const std::string& leaf : test.switches) by_cycle[test.cycle][leaf].push_back(&test);
  }
  UplinkVerdicts verdicts;
  for (const auto& [cycle, by_leaf] : by_cycle) judge_cycle(by_leaf, tolerance, verdicts);
  for (const auto& [cycle, own] : of_unknown_leaf) {
    const UplinkTest* best = best_of(own);
    if (own.size() > 1 && best->total_GBps < (1 - tolerance) * best->unshared_GBps && verdicts.weak.empty())
      verdicts.weak.push_back({"", best, best->unshared_GBps, own.size()});
  }
  return verdicts;
}

}  // namespace ncclbench::verdict
