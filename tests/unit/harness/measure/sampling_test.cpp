#include "harness/measure/sampling.hpp"

#include <gtest/gtest.h>

#include <functional>

namespace ncclbench::measure {
namespace {

/// The calls that are timed in all, where the nth sample takes `seconds_of(n)` a call.
int calls_timed(const TimingOptions& method, const std::function<double(std::size_t)>& seconds_of) {
  std::vector<double> samples;
  int calls = 0;
  while (const std::optional<Batch> batch = next_batch(method, Seconds(seconds_of(0)), samples)) {
    for (int i = 0; i < batch->samples; ++i) samples.push_back(seconds_of(samples.size()));
    calls += batch->samples * batch->iterations;
  }
  return calls;
}

TEST(Sampling, AGivenCountIsKeptExactly) {
  for (const Timing timing : {Timing::isolated, Timing::pipelined}) {
    for (const int count : {1, 20, 2500})
      EXPECT_EQ(calls_timed({.timing = timing, .iterations = count}, [](std::size_t) { return 1e-3; }),
                count);
  }
}

TEST(Sampling, NoisyCallsGetMoreSamplesThanSteadyOnesUpToTheBudget) {
  const TimingOptions method{.timing = Timing::isolated};
  EXPECT_EQ(calls_timed(method, [](std::size_t) { return 0.05; }), 3);
  const int noisy = calls_timed(method, [](std::size_t n) { return n % 2 == 0 ? 0.03 : 0.07; });
  EXPECT_GT(noisy, 3);
  EXPECT_LE(noisy, 10);
}

TEST(Sampling, ItEndsEvenWhereCallsTakeNoTime) {
  EXPECT_LE(calls_timed({.timing = Timing::isolated}, [](std::size_t) { return 0.0; }), 10'000);
}

}  // namespace
}  // namespace ncclbench::measure
