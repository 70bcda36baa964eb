#include "harness/runtime/comm_registry.hpp"

#include <mutex>

#include "results/common/parallel.hpp"

namespace ncclbench::runtime {

measure::CommGroup& CommRegistry::add(bootstrap::BootstrapGroup processes, int id,
                                      const backend::Backend& backend, monitor::Progress& progress) {
  // It is made outside the lock, since the watchdog needs the lock if a GPU hangs here.
  std::list<measure::CommGroup> made;
  made.emplace_back(std::move(processes), id, backend, progress);
  const std::scoped_lock lock(mutex_);
  groups_.splice(groups_.end(), made);
  return groups_.back();
}

void CommRegistry::close_all() {
  for (measure::CommGroup& group : groups_) group.close();
}

void CommRegistry::close(measure::CommGroup& group) {
  group.close();
  const std::scoped_lock lock(mutex_);
  groups_.remove_if([&](const measure::CommGroup& other) { return &other == &group; });
}

void CommRegistry::abort_all() {
  const std::shared_lock lock(mutex_);
  in_parallel(groups_.size(), groups_.size(), [&](std::size_t index) {
    std::next(groups_.begin(), static_cast<std::ptrdiff_t>(index))->abort();
  });
}

std::vector<bool> CommRegistry::busy_streams() const {
  const std::shared_lock lock(mutex_);
  std::vector<bool> busy;
  for (const measure::CommGroup& group : groups_) {
    const std::vector<bool> own = group.busy_streams();
    busy.resize(std::max(busy.size(), own.size()));
    for (std::size_t i = 0; i < own.size(); ++i) busy[i] = busy[i] || own[i];
  }
  return busy;
}

}  // namespace ncclbench::runtime
