#include "harness/watchdog/decision.hpp"

#include <gtest/gtest.h>

namespace ncclbench::watchdog {
namespace {

using namespace std::chrono_literals;

const monitor::Observation moving{.state = ProcessState{.contact = Contact::answered}};
const monitor::Observation starting{.state = moving.state, .overdue = true};
const monitor::Observation stalled{.state = moving.state, .stalled = true, .overdue = true};
const monitor::Observation frozen{.state = ProcessState{.contact = Contact::frozen}};
const monitor::Observation cut_off{.state = ProcessState{.contact = Contact::unreachable}};

TEST(Watchdog, AnErrorComesBeforeASignalAndBothBeforeAStall) {
  EXPECT_EQ(detect_failure({}), std::nullopt);
  EXPECT_EQ(detect_failure({.stalled = true}), Ending::stall);
  EXPECT_EQ(detect_failure({.signalled = true, .stalled = true}), Ending::signal);
  EXPECT_EQ(detect_failure({.failed = true, .signalled = true}), Ending::error);
  EXPECT_EQ(detect_failure({.reported = Ending::peer_lost, .failed = true}), Ending::peer_lost);
}

TEST(Watchdog, OnlyAStartIsExaminedWithinItsAllowance) {
  EXPECT_EQ(detect_failure({.overdue = true}), std::nullopt);
  EXPECT_EQ(detect_failure({.starting = true}), std::nullopt);
  EXPECT_EQ(detect_failure({.overdue = true, .starting = true}), Ending::stall);
}

TEST(Watchdog, OneProcessThatMovesKeepsAStalledJobAlive) {
  EXPECT_EQ(decide(Ending::stall, {stalled, moving, stalled}), Action::keep_waiting);
  EXPECT_EQ(decide(Ending::stall, {stalled, stalled}), Action::end_run);
  EXPECT_EQ(decide(Ending::stall, {stalled, frozen}), Action::end_run);
  EXPECT_EQ(decide(Ending::error, {moving, moving}), Action::end_run);
}

TEST(Watchdog, AStartWithNoProgressHasItsNetworkProbed) {
  EXPECT_EQ(decide(Ending::stall, {starting, stalled}), Action::probe_network);
  EXPECT_EQ(decide(Ending::stall, {starting, cut_off}), Action::probe_network);
  EXPECT_EQ(decide(Ending::stall, {starting, moving}), Action::keep_waiting);
  EXPECT_EQ(decide(Ending::stall, {starting, frozen}), Action::keep_waiting);
}

TEST(Watchdog, TheLowestRankActsFirstAndAQueriedOneWaits) {
  const Clock::time_point start = Clock::time_point() + 1h;
  const Clock::time_point never;
  FailureTimer first;
  FailureTimer later;
  EXPECT_FALSE(first.is_due(start, never));
  first.update(Ending::stall, 0, start);
  later.update(Ending::stall, 1023, start);
  EXPECT_TRUE(first.is_due(start, never));
  EXPECT_FALSE(later.is_due(start + 1900ms, never));
  EXPECT_TRUE(later.is_due(start + 2100ms, never));
  EXPECT_FALSE(later.is_due(start + 10s, start + 1s));
  EXPECT_TRUE(later.is_due(start + 12s, start + 1s));
}

TEST(Watchdog, ASlowJobIsLookedAtAgainAfterAPauseButANewCauseAtOnce) {
  const Clock::time_point start = Clock::time_point() + 1h;
  FailureTimer timer;
  timer.update(Ending::stall, 0, start);
  timer.postpone(start + 2s, 5s);
  timer.update(Ending::stall, 0, start + 3s);
  EXPECT_FALSE(timer.is_due(start + 6s, {}));
  EXPECT_TRUE(timer.is_due(start + 7s, {}));
  timer.update(Ending::error, 0, start + 4s);
  EXPECT_TRUE(timer.is_due(start + 4s, {}));
}

}  // namespace
}  // namespace ncclbench::watchdog
