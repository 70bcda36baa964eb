#pragma once

#include <string>
#include <vector>

#include "bench/matrix/workers.hpp"
#include "harness/os/subprocess.hpp"
#include "results/model/report.hpp"

namespace ncclbench::matrix {

/// The workers, with the commands of those on other hosts wrapped in ssh.
std::vector<WorkerContainer> reach_workers(std::vector<WorkerContainer> workers);

/// The command that runs this one inside a worker, from here.
Argv inside(const WorkerContainer& worker, const Argv& command);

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
  std::vector<os::ChildResult> on_each(Argv WorkerContainer::*command, const os::ChildOptions& options) const;
  std::vector<Event> failures(const std::vector<os::ChildResult>& results) const;
  std::vector<Event> shared_addresses(const std::vector<os::ChildResult>& identities) const;

  const std::vector<WorkerContainer>& workers_;
  std::vector<bool> started_;
};

}  // namespace ncclbench::matrix
