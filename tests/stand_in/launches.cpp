#include "tests/stand_in/launches.hpp"

#include "tests/stand_in/cuda.hpp"

namespace stand_in {

void Launches::launch(void* stream, std::function<void()> work) {
  if (is_capturing(stream)) return queue_on_stream(stream, &captured_.emplace_back(std::move(work)));

  std::unique_lock lock(mutex_);
  const auto entry = pending_.emplace(pending_.end());
  lock.unlock();
  // The entry moves to the caller's list, so that it is destroyed only after it has returned.
  const auto retire = [this, entry](std::list<std::function<void()>>& retired) {
    const std::scoped_lock retiring(mutex_);
    retired.splice(retired.end(), pending_, entry);
    finished_.notify_all();
  };
  *entry = [retire, work = std::move(work)] {
    thread_local std::list<std::function<void()>> retired;
    retired.clear();
    work();
    retire(retired);
  };
  try {
    queue_on_stream(stream, &*entry);
  } catch (...) {
    std::list<std::function<void()>> refused;
    retire(refused);
    throw;
  }
}

std::size_t Launches::pending() {
  const std::scoped_lock lock(mutex_);
  return pending_.size();
}

void Launches::wait() {
  std::unique_lock lock(mutex_);
  finished_.wait(lock, [&] { return pending_.empty(); });
}

}  // namespace stand_in
