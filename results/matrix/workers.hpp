#pragma once

#include <string>
#include <vector>

#include "results/matrix/plan.hpp"

namespace ncclbench {

/// One container of a launch, with the engine's commands for it. docker/ncclbench-entry is their other end.
struct WorkerContainer {
  ListedHost host;    // that it runs on
  ListedHost in_job;  // as mpiexec knows it
  Words start, card, trust, remove;
  Words enter;  // before a command that is to run inside
  bool is_remote = false;
};

/// `tag` keeps the containers' names apart from other runs'. Throws InputError where the slots are too few.
std::vector<WorkerContainer> workers_for(const ContainerRecipe& recipe, const Hostfile& hostfile,
                                         const std::string& tag, Seconds lifetime);

}  // namespace ncclbench
