#pragma once

#include <cstdint>

#include "results/logs/signatures.hpp"

namespace ncclbench::logs {

/// How many lines that show progress a log had at some point.
struct Milestones {
  std::uint64_t started = 0;
  std::uint64_t connected = 0;
  std::uint64_t progress = 0;
  std::uint64_t finished = 0;

  /// Counts a line of one of those roles.
  void add(Role role);
};

/// What the rest of a log says of one message.
struct ProgressSince {
  Milestones at_message;
  Milestones at_end_of_file;
  Milestones at_end;
  bool job_failed = false;  // by a line that leaves no doubt
};

/// Whether the job recovered from the problem that a message reported.
bool was_recovered(const Signature& signature, const ProgressSince& progress_since);

}  // namespace ncclbench::logs
