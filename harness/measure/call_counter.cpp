#include "harness/measure/call_counter.hpp"

#include <algorithm>
#include <thread>
#include <utility>

namespace ncclbench::measure {

CallCounter::CallCounter(CommGroup& group, ThreadContext& thread)
    : thread_(thread),
      progress_(group.progress),
      on_gpu_(group.runs_on_gpu_streams()),
      is_first_thread_(&thread == group.threads().data()),
      started_(is_first_thread_ ? progress_.calls : unpublished_) {}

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
  for (LocalRank& local_rank : thread_.local_ranks) local_rank.device->add_checkpoint();
  checkpoints_.push_back(started_.load(std::memory_order_relaxed));
  poll_checkpoints();  // here too, since the next call blocks if the GPU's queue is full
}

void CallCounter::wait() {
  stop_connecting();
  while (!thread_.communicator->idle()) {
    if (!checkpoints_.empty()) poll_checkpoints();
    std::this_thread::yield();  // NCCL's proxy thread may share this core
  }
  checkpoints_.clear();
  if (on_gpu_) publish_finished(started_.load(std::memory_order_relaxed));
}

void CallCounter::poll_checkpoints() {
  std::size_t pending = 0;
  for (LocalRank& local_rank : thread_.local_ranks)
    pending = std::max(pending, local_rank.device->pending_checkpoints());
  for (; checkpoints_.size() > pending; checkpoints_.pop_front()) publish_finished(checkpoints_.front());
}

void CallCounter::publish_finished(std::uint64_t calls) {
  is_first_thread_ ? progress_.finish_calls(calls) : progress_.step();
}

}  // namespace ncclbench::measure
