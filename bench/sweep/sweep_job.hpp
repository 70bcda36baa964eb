#pragma once

#include <functional>
#include <span>

#include "harness/runtime/context.hpp"

namespace ncclbench::sweep {

/// Called on the first process only.
struct SweepDisplay {
  std::function<void(const Report&)> start;
  std::function<void(std::span<const Row>)> rows;  // of one size: both placements, and every group
};

/// The work of `ncclbench run`: builds the groups, fits the sizes to memory, and measures every call of the
/// plan.
void run_sweep(runtime::Context& context, measure::SweepConfig plan, const SweepDisplay& display);

}  // namespace ncclbench::sweep
