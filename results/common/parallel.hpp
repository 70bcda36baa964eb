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

/// Starts the work on a thread that nobody joins. Unlike that of std::async, its future may be dropped.
template <class Work>
auto start_detached(Work work) {
  std::packaged_task<std::invoke_result_t<Work>()> task(std::move(work));
  auto result = task.get_future().share();
  std::thread(std::move(task)).detach();
  return result;
}

template <class Future>
bool is_ready(const Future& result, Seconds wait = Seconds(0)) {
  return result.wait_for(wait) == std::future_status::ready;
}

/// Whether the work ended in time. If not it is left running, so this is only for a process that is ending.
template <class Work>
bool finishes_within(Seconds limit, Work work) {
  return is_ready(start_detached(std::move(work)), limit);
}

}  // namespace ncclbench
