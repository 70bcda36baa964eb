#include <fmt/format.h>
#include <gmock/gmock.h>

#include <functional>
#include <random>

#include "bench/accept/schedule.hpp"
#include "results/verdict/host_verdicts.hpp"

namespace ncclbench::verdict {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Hosts = std::vector<std::string>;

/// The share of full speed between two hosts, by their numbers.
using Fabric = std::function<double(int, int)>;

std::string host_named(int number) { return fmt::format("n{:03}", number); }

Hosts fleet_of(int size) {
  Hosts hosts;
  for (int number = 0; number < size; ++number) hosts.push_back(host_named(number));
  return hosts;
}

/// Takes a made-up cluster through the rounds and rechecks of a real test, with 2% of noise.
Report tested(int size, const Fabric& fabric, unsigned seed = 1) {
  Report report{.kind = "accept"};
  std::mt19937 random(seed);
  std::normal_distribution<double> noise(1, 0.02);
  const auto play = [&](const std::vector<accept::PairRound>& rounds) {
    for (const accept::PairRound& round : rounds) {
      for (const auto& [a, b] : round) {
        const double share = fabric(std::stoi(a.substr(1)), std::stoi(b.substr(1)));
        report.pairs.push_back({.hosts = {a, b},
                                .collective = "all_reduce",
                                .ranks = 2,
                                .busbw_GBps = 48 * share * noise(random),
                                .failure = share > 0 ? "" : "it hung"});
      }
    }
  };
  const Hosts hosts = fleet_of(size);
  play(accept::round_robin(hosts, std::nullopt, 0));
  for (int pass = 0; pass < 2; ++pass)
    play(accept::recheck_rounds(HostVerdicts(analysis::ReportIndex(report)), hosts));
  return report;
}

Hosts hosts_judged(const Report& report, HostResult result) {
  Hosts hosts = HostVerdicts(analysis::ReportIndex(report)).hosts_with(result);
  std::sort(hosts.begin(), hosts.end());
  return hosts;
}

TEST(RoundRobin, UpTo32HostsEveryPairMeetsOnceAndNoHostTwiceInARound) {
  for (int size = 2; size <= 32; ++size) {
    std::multiset<std::set<std::string>> met;
    for (const accept::PairRound& round : accept::round_robin(fleet_of(size), std::nullopt, 0)) {
      std::set<std::string> busy;
      for (const auto& [a, b] : round) {
        EXPECT_TRUE(busy.insert(a).second && busy.insert(b).second);
        met.insert({a, b});
      }
    }
    EXPECT_EQ(met.size(), size * (size - 1) / 2);
    EXPECT_EQ(std::set(met.begin(), met.end()).size(), met.size());
  }
}

TEST(RoundRobin, ALargeFleetHasEightRoundsUnlessTold) {
  EXPECT_EQ(accept::round_robin(fleet_of(500), std::nullopt, 0).size(), 8);
  EXPECT_EQ(accept::round_robin(fleet_of(500), 3, 0).size(), 3);
}

TEST(Verdicts, ExactlyTheUnhealthyHostsFailWhileTheyAreFewerThanAThird) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    const int size = std::uniform_int_distribution(4, 70)(random);
    std::map<int, double> unhealthy;
    for (int left = std::uniform_int_distribution(0, (size - 1) / 3)(random); left > 0; --left)
      unhealthy[static_cast<int>(random() % size)] = random() % 4 == 0 ? 0 : 0.6;
    const auto health = [&](int host) { return unhealthy.contains(host) ? unhealthy[host] : 1; };
    const Report report = tested(
        size, [&](int a, int b) { return std::min(health(a), health(b)); }, seed);

    Hosts expected;
    for (const auto& [host, share] : unhealthy) expected.push_back(host_named(host));
    EXPECT_EQ(hosts_judged(report, HostResult::fail), expected) << "seed " << seed;
    EXPECT_THAT(hosts_judged(report, HostResult::unclear), IsEmpty()) << "seed " << seed;
  }
}

TEST(Verdicts, ABadLinkIsToldFromABadHost) {
  const Report report =
      tested(8, [](int a, int b) { return std::min(a, b) == 0 || (a * b == 15 && a + b == 8) ? 0.5 : 1; });
  EXPECT_THAT(hosts_judged(report, HostResult::fail), ElementsAre("n000"));
  EXPECT_THAT(hosts_judged(report, HostResult::unclear), ElementsAre("n003", "n005"));
}

TEST(Verdicts, ASlowUplinkFailsNoHostWhereverItCutsTheFleet) {
  for (const auto& [size, cut] : {std::pair(4, 2), {8, 2}, {8, 4}, {16, 5}, {32, 8}, {64, 32}, {128, 16}}) {
    const Report report =
        tested(size, [cut = cut](int a, int b) { return (a < cut) == (b < cut) ? 1 : 0.5; });
    const HostVerdicts host_verdicts((analysis::ReportIndex(report)));
    EXPECT_THAT(host_verdicts.hosts_with(HostResult::fail), IsEmpty()) << size << " cut at " << cut;
    EXPECT_FALSE(host_verdicts.isolation.partitions.empty()) << size << " cut at " << cut;
  }
}

TEST(Verdicts, ChanceSlowsATestButAFailureIsNeverForgiven) {
  int calls = 0;
  EXPECT_EQ(
      hosts_judged(tested(6, [&](int, int) { return ++calls == 4 ? 0.5 : 1; }), HostResult::pass).size(), 6);
  calls = 0;
  EXPECT_EQ(
      hosts_judged(tested(6, [&](int, int) { return ++calls == 4 ? 0 : 1; }), HostResult::unclear).size(), 2);
}

TEST(Verdicts, AHostWithoutAMeasurementIsUnclear) {
  Report report = tested(4, [](int, int) { return 1; });
  report.hosts.push_back({.name = "late"});
  EXPECT_THAT(hosts_judged(report, HostResult::unclear), ElementsAre("late"));
}

}  // namespace
}  // namespace ncclbench::verdict
