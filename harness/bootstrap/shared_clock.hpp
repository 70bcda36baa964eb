#pragma once

#include "harness/bootstrap/bootstrap_group.hpp"
#include "results/common/units.hpp"

namespace ncclbench::bootstrap {

/// How this process's clock stood to the first process's at one moment.
struct ClockOffset {
  Clock::time_point at;
  Microseconds ahead;  // of the first process's clock
  Microseconds error;  // at most
};

/// `on_this_host` share a clock, and so get the same offset.
ClockOffset find_clock_offset(const BootstrapGroup& world, const std::vector<int>& on_this_host);

/// A time between two offsets on the first process's clock. Clocks drift by tens of microseconds a second.
Microseconds on_first_clock(Clock::time_point time, const ClockOffset& before, const ClockOffset& after);

}  // namespace ncclbench::bootstrap
