#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ncclbench::inventory {

/// The directories of this process's cgroup and of all above it, since a limit may stand on any of them:
/// Slurm puts it on the job, and Kubernetes on the pod. `controller` is "cpu" or "memory".
std::vector<std::filesystem::path> own_cgroups(const std::string& controller);

}  // namespace ncclbench::inventory
