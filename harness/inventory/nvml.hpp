#pragma once

#include <vector>

#include "results/model/process.hpp"

namespace ncclbench::inventory {

/// Loads NVML and records what it says of the process's GPUs, or of all. Without the library, nothing.
void query_nvml(Process& process, bool of_all_gpus);

/// The same GPUs again, with the errors that have come since.
std::vector<GpuHealth> query_nvml_again(const std::vector<GpuHealth>& earlier);

}  // namespace ncclbench::inventory
