#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/unit/results/verdict/simulated_cluster.hpp"

namespace ncclbench::verdict {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Report tested(int size, const std::function<double(int, int)>& share, unsigned seed = 1) {
  return SimulatedCluster(
             {.size = size, .share = [&](int a, int b, double) { return share(a, b); }, .seed = seed})
      .run();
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

TEST(Verdicts, ASlowHostIsUnclearOnlyIfItsWaitsForACpuExplainAsMuch) {
  for (const auto& [share_of_call, result] :
       {std::pair(0.2, HostResult::unclear), {0.02, HostResult::fail}}) {
    Report report = tested(8, [](int a, int b) { return a == 3 || b == 3 ? 0.5 : 1; });
    for (GroupTest& test : report.pairs) {
      test.bytes = 100'000'000;
      test.cpu_wait = {"n0003", share_of_call * 1e5 / *test.busbw_GBps};
    }
    EXPECT_THAT(hosts_judged(report, result), ElementsAre("n0003"));
    EXPECT_EQ(hosts_judged(report, HostResult::pass).size(), 7);
  }
}

TEST(Verdicts, ABadLinkIsToldFromABadHost) {
  const Report report =
      tested(8, [](int a, int b) { return std::min(a, b) == 0 || (a * b == 15 && a + b == 8) ? 0.5 : 1; });
  EXPECT_THAT(hosts_judged(report, HostResult::fail), ElementsAre("n0000"));
  EXPECT_THAT(hosts_judged(report, HostResult::unclear), ElementsAre("n0003", "n0005"));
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

TEST(Verdicts, NothingIsCondemnedOnOneSample) {
  const Report report = tested(8, [](int a, int b) { return a == 2 || b == 2 || a + b == 13 ? 0.5 : 1; });
  const HostVerdicts host_verdicts((analysis::ReportIndex(report)));
  ASSERT_EQ(host_verdicts.isolation.unexplained.size(), 1);
  EXPECT_GE(host_verdicts.isolation.unexplained[0]->attempts, 2);

  Report first_look = report;
  std::erase_if(first_look.pairs, [](const GroupTest& test) { return test.stage == AcceptStage::recheck; });
  EXPECT_THAT(hosts_judged(first_look, HostResult::fail), IsEmpty());
  EXPECT_THAT(hosts_judged(report, HostResult::fail), ElementsAre("n0002"));
}

TEST(Verdicts, AFloorThatTheWholeFleetMissesNeedsNoRepeat) {
  Report report = tested(6, [](int, int) { return 1; });
  report.options["min_busbw"] = "60";
  EXPECT_EQ(hosts_judged(report, HostResult::fail), fleet_of(6));
}

TEST(BurnIn, AHostThatIsSlowForAWhileFailsWithItsTimes) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    const double start_s = 10 + seed;
    const auto share = [&](int a, int b, double time_s) {
      return (a == 3 || b == 3) && time_s >= start_s && time_s < start_s + 14 ? 0.5 : 1;
    };
    const Report report = SimulatedCluster({.size = 8, .share = share, .seed = seed}).run(8);
    const HostVerdicts host_verdicts((analysis::ReportIndex(report)));
    EXPECT_THAT(host_verdicts.hosts_with(HostResult::fail), ElementsAre("n0003")) << seed;
    EXPECT_THAT(host_verdicts.hosts_with(HostResult::unclear), IsEmpty()) << seed;
    ASSERT_EQ(host_verdicts.slowdowns.size(), 1) << seed;
    EXPECT_NEAR(host_verdicts.slowdowns[0].start_s, start_s, 2.5) << seed;
    EXPECT_NEAR(host_verdicts.slowdowns[0].end_s, start_s + 14, 2.5) << seed;
    EXPECT_EQ(report.groups.back().hosts.size(), 7) << seed;
  }
}

TEST(BurnIn, ASlowdownIsSeenWhileTheNoisyPairsOfOtherHostsAreRepeated) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    const double start_s = 8 + seed;
    const auto share = [&](int a, int b, double time_s) {
      const bool is_disturbed = std::bernoulli_distribution(0.25)(random);
      return (a == 3 || b == 3) && time_s >= start_s && time_s < start_s + 11 ? 0.4 : is_disturbed ? 0.8 : 1;
    };
    const Report report = SimulatedCluster({.size = 8, .share = share, .noise = 0.01, .seed = seed}).run(6);
    EXPECT_THAT(hosts_judged(report, HostResult::fail), testing::Contains("n0003")) << seed;
    for (const Slowdown& slowdown : HostVerdicts(analysis::ReportIndex(report)).slowdowns) {
      if (slowdown.share > 0.5) continue;
      EXPECT_GE(slowdown.start_s, start_s) << seed;
      EXPECT_LE(slowdown.end_s, start_s + 11) << seed;
    }
  }
}

TEST(BurnIn, HostsThatAreSlowAtTheSameTimeDoNotPassAndTheirPartnersDoNotFail) {
  for (const auto& [size, has_slow_pair] :
       {std::pair(6, false), {6, true}, {8, false}, {8, true}, {16, false}}) {
    for (unsigned seed = 0; seed < 20; ++seed) {
      const double start_s = size + 4 + seed;
      const auto share = [&, has_slow_pair = has_slow_pair](int a, int b, double time_s) {
        const bool is_hit = a == 3 || a == 4 || b == 3 || b == 4;
        return (is_hit && time_s >= start_s && time_s < start_s + 10) || (has_slow_pair && a + b == 1) ? 0.4
                                                                                                       : 1;
      };
      SCOPED_TRACE(fmt::format("{} hosts, slow pair {}, seed {}", size, has_slow_pair, seed));
      const Report report = SimulatedCluster({.size = size, .share = share, .seed = seed}).run(7);
      Hosts sound = fleet_of(size);
      sound.erase(sound.begin() + 3, sound.begin() + 5);
      if (has_slow_pair) sound.erase(sound.begin(), sound.begin() + 2);
      EXPECT_EQ(hosts_judged(report, HostResult::pass), sound);
      EXPECT_THAT(hosts_judged(report, HostResult::fail), testing::IsSubsetOf({"n0003", "n0004"}));
    }
  }
}

TEST(BurnIn, ASlowdownDoesNotExcuseAFailureOfAllHostsAtAnotherTime) {
  const auto share = [](int a, int b, double time_s) {
    return (a == 3 || a == 4 || b == 3 || b == 4) && time_s >= 12 && time_s < 22 ? 0.4 : 1;
  };
  Report report = SimulatedCluster({.size = 8, .share = share}).run(7);
  ASSERT_THAT(hosts_judged(report, HostResult::unclear), ElementsAre("n0003", "n0004"));
  report.groups.back().hosts = fleet_of(8);
  report.groups.back().failure = "it hung";
  EXPECT_THAT(hosts_judged(report, HostResult::pass), IsEmpty());
  report.groups.back().time_s = 15;
  EXPECT_EQ(hosts_judged(report, HostResult::pass).size(), 6);
}

TEST(BurnIn, ASlowdownOfTheWholeFleetIsNoHostsOwn) {
  for (const int size : {4, 6, 16}) {
    for (unsigned seed = 0; seed < 20; ++seed) {
      const double start_s = size + 4 + seed;
      const auto share = [&](int, int, double time_s) {
        return time_s >= start_s && time_s < start_s + 6 ? 0.4 : 1;
      };
      const Report report = SimulatedCluster({.size = size, .share = share, .seed = seed}).run(7);
      EXPECT_THAT(HostVerdicts(analysis::ReportIndex(report)).slowdowns, IsEmpty()) << size << ", " << seed;
    }
  }
}

TEST(BurnIn, ASlightlySlowTestThatWasNotRepeatedIsClearedOnlyByALaterCycle) {
  const Report healthy = SimulatedCluster({.size = 8, .share = [](int, int, double) { return 1; }}).run(3);
  for (const auto& [cycle, share, unclear] : {std::tuple(0, 0.8, 0), {2, 0.8, 2}, {0, 0.5, 2}}) {
    Report report = healthy;
    *std::ranges::find(report.pairs, cycle, &GroupTest::cycle)->busbw_GBps *= share;
    EXPECT_EQ(hosts_judged(report, HostResult::unclear).size(), unclear) << cycle;
  }
}

TEST(BurnIn, TheReportStopsGrowing) {
  const auto size_after = [](int cycles) {
    const auto share = [](int a, int b, double time_s) {
      return a * b == 0 && std::fmod(time_s, 100) < 10 ? 0.5 : 1;
    };
    const Report report = SimulatedCluster({.size = 6, .share = share}).run(cycles);
    return report.pairs.size() + report.groups.size() + report.timeline.intervals.size() +
           report.timeline.slowdowns.size();
  };
  EXPECT_LT(size_after(600), size_after(200) * 5 / 4);
}

}  // namespace
}  // namespace ncclbench::verdict
