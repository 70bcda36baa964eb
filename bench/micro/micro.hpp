#pragma once

#include <benchmark/benchmark.h>

#include <functional>
#include <string>

#include "harness/backend/device.hpp"

namespace ncclbench::micro {

using DeviceMaker = std::function<std::unique_ptr<backend::Device>()>;

void register_kernel_speeds(const std::string& memory, const DeviceMaker& make_device);
void register_cpu_reference_check(const std::string& memory, const DeviceMaker& make_device);

/// These need every process of the launch.
void register_harness_overhead(int rank, int ranks);

inline void wait_for(backend::Device& device) {
  while (!device.idle()) {
  }
}

}  // namespace ncclbench::micro
