#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>

#include "harness/probe/cpu.hpp"
#include "results/model/collective.hpp"

namespace ncclbench {

/// What the measuring threads publish, and the watchdog reads.
class Progress {
 public:
  /// Stored to from the timed loop, which is why it has a cache line to itself.
  alignas(64) std::atomic<std::uint64_t> calls = 0;
  alignas(64) std::atomic<std::uint64_t> payload_bytes = 0;
  std::atomic<bool> in_library = false;

  /// Something was completed outside the timed loop.
  void step() { ++steps_; }

  void enter(Phase phase);
  void begin_row(Collective collective, std::uint64_t bytes);

  /// Adds to the timeout until the next row or phase.
  void allow(Seconds extra);

  void add_timed(const ThreadTimes& round);

  /// Only the first error is kept: the later ones follow from it.
  void fail(const std::string& error);

  /// Changes whenever anything is done.
  std::uint64_t count() const { return calls.load(std::memory_order_relaxed) + steps_; }

  ProcessState state() const;
  Seconds allowance() const;
  ThreadTimes timed() const;

 private:
  std::atomic<std::uint64_t> steps_ = 0;
  mutable std::mutex mutex_;
  ProcessState state_;
  Seconds allowance_{0};
  ThreadTimes timed_;
};

/// Marks the time that is spent inside MPI or NCCL, as against waiting for the other processes' figures.
class InLibrary {
 public:
  explicit InLibrary(Progress& progress) : progress_(progress) { progress_.in_library = true; }
  InLibrary(const InLibrary&) = delete;
  InLibrary& operator=(const InLibrary&) = delete;
  ~InLibrary() {
    progress_.in_library = false;
    progress_.step();
  }

 private:
  Progress& progress_;
};

}  // namespace ncclbench
