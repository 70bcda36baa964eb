#pragma once

#include <deque>

#include "harness/measure/comm_group.hpp"

namespace ncclbench::measure {

/// Tells the watchdog how far one thread has got. Queueing a call on a GPU takes microseconds however long
/// the call runs, so the count that matters is that of the calls which the GPU has finished. The host learns
/// it from checkpoints in the stream. On the host a call is finished when it returns, and there are none.
class CallCounter {
 public:
  CallCounter(CommGroup& group, ThreadContext& thread);
  CallCounter(const CallCounter&) = delete;
  ~CallCounter() { stop_connecting(); }

  bool on_gpu() const { return on_gpu_; }

  /// Before the calls are started.
  void count(std::uint64_t calls) {
    started_.store(started_.load(std::memory_order_relaxed) + calls, std::memory_order_relaxed);
  }

  /// Something other than a call was done.
  void step() { progress_.step(); }

  /// NCCL connects an algorithm's transports on the host, inside the first call that needs them. That call
  /// gets the start-up allowance, until the next checkpoint or wait.
  void start_connecting();

  void add_checkpoint();

  /// Returns once the thread's devices are idle.
  void wait();

 private:
  void stop_connecting();
  void poll_checkpoints();
  void publish_finished(std::uint64_t calls);

  ThreadContext& thread_;
  monitor::Progress& progress_;
  const bool on_gpu_;
  const bool is_first_thread_;  // which is the one whose counts stand for the process
  std::atomic<std::uint64_t> unpublished_ = 0;
  std::atomic<std::uint64_t>& started_;
  std::deque<std::uint64_t> checkpoints_;  // the calls that were started before each
  bool connecting_ = false;
};

}  // namespace ncclbench::measure
