#include <gmock/gmock.h>

#include <set>

#include "tests/unit/results/verdict/simulated_cluster.hpp"

namespace ncclbench::verdict {
namespace {

Hosts weak_leaves_in(const HostVerdicts& host_verdicts) {
  Hosts leaves;
  for (const WeakLeaf& weak : host_verdicts.uplinks.weak) leaves.push_back(weak.leaf);
  return leaves;
}

TEST(Uplinks, AWeakOneThatNoSinglePairSeesIsNamedBesideASlowHost) {
  for (int slow_host = -1; slow_host < 9; ++slow_host) {
    const Report report =
        SimulatedCluster(
            {.size = 9,
             .share = [&](int a, int b, double) { return a == slow_host || b == slow_host ? 0.5 : 1; },
             .leaf_size = 3,
             .uplink = [](int leaf) { return leaf == 1 ? 1.5 : 3; }})
            .run();
    const HostVerdicts host_verdicts((analysis::ReportIndex(report)));
    EXPECT_EQ(weak_leaves_in(host_verdicts), Hosts{"leaf01"}) << slow_host;
    EXPECT_EQ(host_verdicts.hosts_with(HostResult::fail),
              slow_host < 0 ? Hosts() : Hosts{host_named(slow_host)});
  }
}

TEST(Uplinks, WithoutTheLeavesAWeakOneFailsNoHost) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    const auto uplink = [](int leaf) { return leaf == 1 ? 1.5 : 3; };
    const Report report =
        SimulatedCluster({.size = 9, .leaf_size = 3, .uplink = uplink, .knows_leaves = false, .seed = seed})
            .run();
    EXPECT_THAT(hosts_judged(report, HostResult::fail), testing::IsEmpty()) << seed;
  }
}

TEST(Uplinks, OversubscriptionEverywhereIsARatioAndAWeakerLeafIsStillNamed) {
  for (const int weak : {-1, 4}) {
    const Report report =
        SimulatedCluster(
            {.size = 96, .leaf_size = 16, .uplink = [&](int leaf) { return leaf == weak ? 5 : 8; }})
            .run();
    const HostVerdicts host_verdicts((analysis::ReportIndex(report)));
    EXPECT_NEAR(host_verdicts.uplinks.oversubscription.value_or(0), 2, 0.1);
    EXPECT_EQ(weak_leaves_in(host_verdicts), weak < 0 ? Hosts() : Hosts{"leaf04"});
    EXPECT_EQ(host_verdicts.hosts_with(HostResult::pass).size(), weak < 0 ? 96 : 80);
  }
}

/// 2,048 hosts on 64 leaves, with 3% of noise. NCCLBENCH_SEEDS asks for more than one fleet.
TEST(Uplinks, AutomaticToleranceFindsSlightFaultsInALargeFleet) {
  constexpr int size = 2048;
  constexpr int leaf_size = 32;
  const char* seeds = std::getenv("NCCLBENCH_SEEDS");
  int hosts = 0, named_hosts = 0, leaves = 0, named_leaves = 0, sound = 0, failed_sound = 0;
  for (unsigned seed = 0; seed < (seeds != nullptr ? std::stoul(seeds) : 1); ++seed) {
    std::mt19937 random(seed);
    std::set<int> slow, weak;
    while (slow.size() < 100) slow.insert(static_cast<int>(random() % size));
    while (weak.size() < 6) weak.insert(static_cast<int>(random() % (size / leaf_size)));
    const Report report =
        SimulatedCluster(
            {.size = size,
             .share = [&](int a, int b, double) { return slow.contains(a) || slow.contains(b) ? 0.85 : 1; },
             .leaf_size = leaf_size,
             .uplink = [&](int leaf) { return (weak.contains(leaf) ? 0.8 : 1) * leaf_size; },
             .noise = 0.03,
             .tolerance = "auto",
             .seed = seed})
            .run();
    const HostVerdicts host_verdicts((analysis::ReportIndex(report)));
    for (const std::string& host : host_verdicts.hosts_with(HostResult::fail))
      ++(slow.contains(std::stoi(host.substr(1))) ? named_hosts : failed_sound);
    for (const std::string& leaf : weak_leaves_in(host_verdicts)) {
      EXPECT_TRUE(weak.contains(std::stoi(leaf.substr(4)))) << leaf;
      ++named_leaves;
    }
    hosts += static_cast<int>(slow.size());
    sound += size - static_cast<int>(slow.size());
    leaves += static_cast<int>(weak.size());
  }
  if (seeds != nullptr) {
    fmt::print("{} of {} slow hosts, {} of {} slow leaves, {} of {} sound hosts\n", named_hosts, hosts,
               named_leaves, leaves, failed_sound, sound);
  }
  EXPECT_GE(100 * named_hosts, 99 * hosts);
  EXPECT_GE(100 * named_leaves, 99 * leaves);
  EXPECT_LT(1000 * failed_sound, sound);
}

}  // namespace
}  // namespace ncclbench::verdict
