#pragma once

#include <memory>
#include <vector>

#include "results/model/process.hpp"

namespace ncclbench::inventory {

/// Loads NVML and records what it says of the process's GPUs, or of all. Without the library, nothing.
void query_nvml(Process& process, bool of_all_gpus);

/// The same GPUs again, with the errors that have come since.
std::vector<GpuHealth> query_nvml_again(const std::vector<GpuHealth>& earlier);

/// Keeps NVML started while the result lives, which makes the next function quick.
std::shared_ptr<void> keep_nvml_open();

/// Why the GPU is held back for heat or by its power supply at this moment.
std::vector<std::string> slowdowns_of_gpu(const std::string& pci_address);

}  // namespace ncclbench::inventory
