#pragma once

// Implemented in with_cuda/ or, in a build without the CUDA Toolkit, in without_cuda/.

#include <memory>
#include <string>
#include <vector>

#include "harness/backend/device.hpp"
#include "results/model/process.hpp"

namespace ncclbench::backend {

enum class CudaState { usable, not_built, no_driver, driver_too_old, no_device, fabric_not_ready, broken };

struct CudaInstallation {
  CudaState state = CudaState::not_built;
  std::string error;  // in CUDA's words
  std::string runtime_version;
  std::string driver_version;
  int gpu_count = 0;
};

CudaInstallation inspect_cuda();
Gpu describe_gpu(int index);
std::uint64_t free_gpu_memory(int index);
std::unique_ptr<Device> make_cuda_device(int index);

// NVTX, which does nothing unless Nsight or a similar profiler is attached.
void begin_profiler_range(const std::string& title);
void end_profiler_range();

class ProfilerRange {
 public:
  explicit ProfilerRange(const std::string& title) { begin_profiler_range(title); }
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
  ~ProfilerRange() { end_profiler_range(); }
};

}  // namespace ncclbench::backend
