#pragma once

#include <string>
#include <vector>

#include "harness/spawn/child.hpp"
#include "results/matrix/workers.hpp"
#include "results/model/report.hpp"

namespace ncclbench {

/// The workers, with the commands of those on other hosts wrapped in ssh.
std::vector<WorkerContainer> reach_workers(std::vector<WorkerContainer> workers);

/// The command that runs this one inside a worker, from here.
Words inside(const WorkerContainer& worker, const Words& command);

/// The containers of one launch. They are removed when this ends, however that comes about.
class RunningContainers {
 public:
  explicit RunningContainers(const std::vector<WorkerContainer>& workers) : workers_(workers) {}
  RunningContainers(const RunningContainers&) = delete;
  RunningContainers& operator=(const RunningContainers&) = delete;
  ~RunningContainers();

  /// Starts them and has them trust each other's keys. Returns what went wrong, if anything did.
  std::vector<Event> start();

 private:
  std::vector<ChildResult> on_each(Words WorkerContainer::*command, const ChildOptions& options) const;
  std::vector<Event> failures(const std::vector<ChildResult>& results) const;
  std::vector<Event> shared_addresses(const std::vector<ChildResult>& cards) const;

  const std::vector<WorkerContainer>& workers_;
  std::vector<bool> started_;
};

}  // namespace ncclbench
