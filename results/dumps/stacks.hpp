#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "results/model/job_state.hpp"

namespace ncclbench::dumps {

struct StackFrame {
  std::string function;
  std::string file;  // a path, or the part of it below the directory of installed packages
  std::int64_t line = 0;
};

/// Innermost first.
using Stack = std::vector<StackFrame>;

/// "load_batch (data.py:88)": the innermost frame that is neither Python's nor an installed package's, or
/// else the innermost that is neither Python's nor PyTorch's.
std::string users_line(const Stack& stack);

/// Whether this is the stack of a launcher, a data loader's worker or the like, and so of no rank.
bool is_of_helper_process(const Stack& stack);

/// Whether it is that of a thread which Python's `threading` started.
bool is_of_other_thread(const Stack& stack);

/// Fills in what a rank's main thread does, and where.
void record_stack(RankState& rank, const Stack& stack);

}  // namespace ncclbench::dumps
