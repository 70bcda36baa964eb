#pragma once

#include "results/model/process.hpp"

namespace ncclbench::inventory {

/// This process's id, CPUs, memlock limit, NVIDIA driver and settings. Call it before `NcclLogCapture`
/// changes the environment.
Process describe_process();

}  // namespace ncclbench::inventory
