#include "harness/measure/call_counter.hpp"

#include <algorithm>
#include <thread>
#include <utility>

namespace ncclbench {

CallCounter::CallCounter(Group& group, Lane& lane)
    : lane_(lane),
      progress_(group.progress),
      on_gpu_(group.runs_on_gpu_streams()),
      is_first_lane_(&lane == group.lanes().data()),
      started_(is_first_lane_ ? progress_.calls : unpublished_) {}

void CallCounter::start_connecting() {
  if (on_gpu_ && !std::exchange(connecting_, true)) ++progress_.connecting_threads;
}

void CallCounter::stop_connecting() {
  if (!std::exchange(connecting_, false)) return;
  progress_.step();  // first, or the watchdog could see the time without its allowance
  --progress_.connecting_threads;
}

void CallCounter::add_checkpoint() {
  stop_connecting();
  for (Member& member : lane_.members) member.device->add_checkpoint();
  checkpoints_.push_back(started_.load(std::memory_order_relaxed));
  poll_checkpoints();  // here too, since the next call blocks if the GPU's queue is full
}

void CallCounter::wait() {
  stop_connecting();
  while (!lane_.communicator->idle()) {
    if (!checkpoints_.empty()) poll_checkpoints();
    std::this_thread::yield();  // NCCL's proxy thread may share this core
  }
  checkpoints_.clear();
  if (on_gpu_) publish_finished(started_.load(std::memory_order_relaxed));
}

void CallCounter::poll_checkpoints() {
  std::size_t pending = 0;
  for (Member& member : lane_.members) pending = std::max(pending, member.device->pending_checkpoints());
  for (; checkpoints_.size() > pending; checkpoints_.pop_front()) publish_finished(checkpoints_.front());
}

void CallCounter::publish_finished(std::uint64_t calls) {
  is_first_lane_ ? progress_.finish_calls(calls) : progress_.step();
}

}  // namespace ncclbench
