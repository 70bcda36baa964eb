#pragma once

#include <list>
#include <shared_mutex>
#include <vector>

#include "harness/measure/comm_group.hpp"

namespace ncclbench::runtime {

/// Owns the groups that this process belongs to. The job closes them at its end. If it hangs, the watchdog's
/// thread looks at their streams and aborts them.
class CommRegistry {
 public:
  /// Needs no other process until the group connects.
  measure::CommGroup& add(bootstrap::BootstrapGroup processes, int id, const backend::Backend& backend,
                          monitor::Progress& progress);

  // These need the groups' other processes.
  void close(measure::CommGroup& group);
  void close_all();

  // Any thread may call these.
  void abort_all();
  std::vector<bool> busy_streams() const;

 private:
  mutable std::shared_mutex mutex_;
  std::list<measure::CommGroup> groups_;
};

}  // namespace ncclbench::runtime
