#pragma once

#include <string>
#include <vector>

#include "bench/matrix/plan.hpp"

namespace ncclbench::matrix {

/// One container of a launch, with the engine's commands for it. docker/ncclbench-entry is their other end.
struct WorkerContainer {
  launcher::ListedHost host;    // that it runs on
  launcher::ListedHost in_job;  // as mpiexec knows it
  Argv start, identity, trust, remove;
  Argv enter;  // before a command that is to run inside
  bool is_remote = false;
};

/// `tag` keeps the containers' names apart from other runs'. Throws InputError where the slots are too few.
std::vector<WorkerContainer> workers_for(const ContainerConfig& config, const launcher::Hostfile& hostfile,
                                         const std::string& tag, Seconds lifetime);

}  // namespace ncclbench::matrix
