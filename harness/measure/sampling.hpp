#pragma once

#include <optional>
#include <span>

#include "harness/measure/timed_loop.hpp"

namespace ncclbench::measure {

/// A call that twice takes longer than this is not timed again, and ends a sweep that has no -e.
inline constexpr Seconds slow_call{1};

/// The time of one iteration of the round, or of one launch of its graph. The host cannot see into either.
Seconds unobserved_time(const TimingOptions& method, Seconds pilot, const Batch& batch);

/// How many of those may pass between two checkpoints.
int checkpoint_interval(const TimingOptions& method, Seconds pilot, const Batch& batch);

/// What to time next, or nothing once there is enough. `pilot` is the time of one call, and `samples` are
/// those so far. Every rank has the same figures, and so comes to the same answer.
std::optional<Batch> next_batch(const TimingOptions& method, Seconds pilot, std::span<const double> samples);

}  // namespace ncclbench::measure
