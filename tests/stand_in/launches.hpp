#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>

namespace stand_in {

/// The work that one communicator has put on CUDA streams.
class Launches {
 public:
  /// Work that is captured in a graph may run any number of times, and is kept until the process ends.
  void launch(void* stream, std::function<void()> work);

  /// Neither counts the work in graphs.
  std::size_t pending();
  void wait();

 private:
  std::mutex mutex_;
  std::condition_variable finished_;
  std::list<std::function<void()>> pending_;
  std::list<std::function<void()>> captured_;
};

}  // namespace stand_in
