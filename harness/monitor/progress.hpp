#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>

#include "harness/monitor/cpu.hpp"
#include "results/model/collective.hpp"

namespace ncclbench::monitor {

/// How far this process has got. The measuring threads publish the current phase, the row and the number of
/// calls here. The watchdog's thread reads them to tell a slow run from a hung one, and to say where the
/// process stopped.
class Progress {
 public:
  /// Stored to from the timed loop, which is why it has a cache line to itself.
  alignas(64) std::atomic<std::uint64_t> calls = 0;
  alignas(64) std::atomic<std::uint64_t> payload_bytes = 0;
  std::atomic<int> connecting_threads = 0;  // in a call in which NCCL may be connecting its transports
  std::atomic<bool> in_library = false;

  /// Something was completed outside the timed loop.
  void step() { ++steps_; }

  /// The GPU has finished this many of the calls.
  void finish_calls(std::uint64_t count) {
    finished_calls_.store(count, std::memory_order_relaxed);
    step();
  }

  /// Calls are queued on GPUs from now on. One that connects gets the start-up allowance again.
  void expect_queued_calls();

  void enter(Phase phase);
  void begin_row(Collective collective, std::uint64_t bytes);

  /// Adds to the timeout until the next row or phase.
  void allow(Seconds extra);

  /// The same for a phase that starts something.
  void allow_for_start_up(Seconds extra);

  /// Whether it is NCCL's start-up that has the allowance. The watchdog then probes the network meanwhile.
  bool is_connecting() const;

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
  std::atomic<std::uint64_t> finished_calls_ = 0;
  mutable std::mutex mutex_;
  bool queues_calls_ = false;
  ProcessState state_;
  Seconds allowance_{0};
  Seconds start_up_allowance_{0};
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

}  // namespace ncclbench::monitor
