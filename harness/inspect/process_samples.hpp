#pragma once

#include <string>
#include <vector>

#include "harness/inspect/rank_processes.hpp"
#include "results/model/job_state.hpp"

namespace ncclbench::inspect {

/// Looks at one rank's main thread again and again: its state in the kernel and, with py-spy, its stack.
/// Nothing pauses the process.
class ProcessSamples {
 public:
  /// `py_spy` is empty where there is none.
  ProcessSamples(pid_t pid, std::string py_spy);

  void take();

  /// Fills in the rank's contact, its place and whether that has changed.
  void conclude(RankState& rank) const;

  /// What py-spy said, where it never gave a stack.
  std::string stack_failure() const { return stacks_.empty() ? failure_ : ""; }

  /// Whether the main thread was scheduled between the first sample and the last.
  bool has_run() const;

 private:
  pid_t pid_;
  std::string py_spy_;
  std::string states_;  // the kernel's letter for each sample
  std::vector<std::string> kernel_waits_;
  std::vector<std::string> switches_;   // the main thread's counts of context switches
  std::vector<std::string> transfers_;  // and of the bytes that it has read and written
  std::vector<RankState> stacks_;
  std::string failure_;
};

}  // namespace ncclbench::inspect
