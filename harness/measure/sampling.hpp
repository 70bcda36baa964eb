#pragma once

#include <optional>
#include <span>

#include "harness/measure/stopwatch.hpp"

namespace ncclbench {

/// A call that takes longer than this is timed only once, and ends a sweep that has no -e.
inline constexpr Seconds slow_call{1};

/// What to time next, or nothing once there is enough. `pilot` is the time of one call, and `samples` are
/// those so far. Every rank has the same figures, and so comes to the same answer.
std::optional<Round> next_round(const Method& method, Seconds pilot, std::span<const double> samples);

}  // namespace ncclbench
