#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

#include "results/common/units.hpp"

namespace ncclbench {

/// Calls `work(0)` to `work(count - 1)` on at most `width` threads, the caller's among them.
template <class Work>
void in_parallel(std::size_t count, std::size_t width, Work&& work) {
  std::atomic<std::size_t> next = 1;
  const auto take_turns = [&] {
    for (std::size_t index = next++; index < count; index = next++) work(index);
  };
  std::vector<std::future<void>> others;
  for (std::size_t i = 1; i < std::min(count, width); ++i)
    others.push_back(std::async(std::launch::async, take_turns));
  if (count > 0) work(0);
  take_turns();
  for (std::future<void>& other : others) other.get();
}

/// Whether the work ended in time. If not it is left running, so this is only for a process that is ending.
template <class Work>
bool finishes_within(Seconds limit, Work work) {
  std::packaged_task<void()> task(std::move(work));
  const std::future<void> done = task.get_future();
  std::thread(std::move(task)).detach();
  return done.wait_for(limit) == std::future_status::ready;
}

}  // namespace ncclbench
