#pragma once

#include <span>

#include "harness/measure/comm_group.hpp"

namespace ncclbench::measure {

/// One thing that a rank does in a sequence. Every rank's sequence has the same calls, on its own groups.
struct ReplayOp {
  const CommGroup* group;
  backend::BufferPair operands;
  std::optional<backend::CollectiveArgs> call;  // nothing: a copy from the input to the output
  std::uint64_t bytes;                          // of the copy, or of the call's larger buffer
  bool inactive = false;                        // the call is for other ranks
};

struct SequenceTime {
  Seconds mean;  // of the slowest rank
  std::optional<double> standard_error_percent;
};

/// Runs the operations once, untimed. `world` holds all ranks of the job, and one a process.
void run_sequence(CommGroup& world, std::span<const ReplayOp> ops);

/// Times the operations as a whole, back to back, so many times or else until the mean is steady.
SequenceTime time_sequence(CommGroup& world, std::span<const ReplayOp> ops, std::optional<int> iterations);

}  // namespace ncclbench::measure
