#include "results/compare/gate.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>
#include <random>

#include "results/compare/t_test.hpp"

namespace ncclbench::compare {
namespace {

TEST(StudentTail, AgreesWithThePrintedTables) {
  EXPECT_NEAR(student_tail(6.314, 1), 0.05, 1e-5);
  EXPECT_NEAR(student_tail(9.925, 2), 0.005, 1e-6);
  EXPECT_NEAR(student_tail(4.025, 11), 0.001, 1e-6);
  EXPECT_NEAR(student_tail(1.980, 120), 0.025, 1e-4);
  EXPECT_NEAR(student_tail(-2.353, 3), 0.95, 1e-4);
}

/// Ten baseline launches against three, of 24 sizes in both placements.
struct Simulation {
  double launch_noise = 0.03;
  double size_noise = 0;
  double night_noise = 0;
  double slowdown = 1;
  int slow_sizes = 24;
  double threshold_percent = 5;
  int trials = 400;

  // The standard's distributions differ between libraries; its generators do not.
  std::mt19937_64 random{1};
  double uniform() { return (static_cast<double>(random() >> 11) + 0.5) / 0x1p53; }
  double normal() { return std::sqrt(-2 * std::log(uniform())) * std::cos(2 * std::numbers::pi * uniform()); }

  std::vector<Series> side(int launches, double factor) {
    std::vector<Series> both{{.key = {.in_place = false}}, {.key = {.in_place = true}}};
    const auto first_slow = static_cast<int>(random() % (25 - slow_sizes));
    double night = 0;
    for (int number = 0; number < launches; ++number) {
      if (number % 3 == 0) night = night_noise * normal();
      const double weather = night + launch_noise * normal();
      for (Series& series : both) {
        Launch& launch = series.launches.emplace_back(Launch{.night = night_noise > 0 ? number / 3 : 0});
        for (int size = 0; size < 24; ++size) {
          const bool slow = size >= first_slow && size < first_slow + slow_sizes;
          launch.sizes[8ULL << size].time_us =
              (slow ? factor : 1) * std::exp(weather + size_noise * normal());
        }
      }
    }
    return both;
  }

  /// NCCLBENCH_TRIALS asks for more, and for the rates to be shown.
  double alarm_percent() {
    const char* asked = std::getenv("NCCLBENCH_TRIALS");
    if (asked != nullptr) trials = std::stoi(asked);
    int alarms = 0;
    for (int trial = 0; trial < trials; ++trial) {
      const std::vector<Series> baseline = side(10, 1);
      const std::vector<Series> other = side(3, slowdown);
      const Gate gate{.threshold_percent = threshold_percent};
      alarms += judge(pair_series(baseline, other, false), gate).front().verdict == Verdict::slower ? 1 : 0;
    }
    if (asked != nullptr) std::printf("%d alarms in %d trials\n", alarms, trials);
    return 100.0 * alarms / trials;
  }
};

TEST(GateSimulation, FalseAlarmsAreAtMostOnePercent) {
  EXPECT_LE(Simulation{}.alarm_percent(), 1);
  EXPECT_LE(Simulation{.size_noise = 0.03}.alarm_percent(), 1);
  EXPECT_LE((Simulation{.launch_noise = 0.01, .night_noise = 0.03, .trials = 5000}.alarm_percent()), 1);
}

TEST(GateSimulation, AllTestsTogetherKeepToOnePercentWithoutAThreshold) {
  // Noise that is each size's own makes the 44 tests as independent as they can be.
  EXPECT_LE((Simulation{.launch_noise = 0, .size_noise = 0.3, .threshold_percent = 0}.alarm_percent()), 1);
}

TEST(GateSimulation, FifteenPercentIsCaught) {
  EXPECT_GE(Simulation{.slowdown = 1.15}.alarm_percent(), 95);
  EXPECT_GE((Simulation{.size_noise = 0.03, .slowdown = 1.15}.alarm_percent()), 95);
}

TEST(GateSimulation, ThirtyPercentInFourSizesIsCaught) {
  EXPECT_GE((Simulation{.slowdown = 1.3, .slow_sizes = 4}.alarm_percent()), 95);
  EXPECT_GE((Simulation{.size_noise = 0.03, .slowdown = 1.3, .slow_sizes = 4}.alarm_percent()), 95);
}

TEST(Gate, OneDisturbedLaunchIsNoRegression) {
  Simulation simulation{.launch_noise = 0.01};
  const std::vector<Series> baseline = simulation.side(10, 1);
  std::vector<Series> other = simulation.side(3, 1);
  for (auto& [bytes, measurement] : other[0].launches[0].sizes) measurement.time_us *= 3;
  EXPECT_EQ(judge(pair_series(baseline, other, false), {}).front().verdict, Verdict::unclear);
}

}  // namespace
}  // namespace ncclbench::compare
