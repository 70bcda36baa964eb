#pragma once

#include <cuda_runtime_api.h>

#include "kernels/pattern.hpp"

namespace ncclbench::kernels {

struct KernelLaunch {
  cudaStream_t stream;
  int multiprocessors;
};

// The twins of host_kernels.hpp. They only queue the work; `found` is in device memory.

cudaError_t fill_on_gpu(const Pattern& pattern, Elements elements, KernelLaunch launch);
cudaError_t check_on_gpu(const Pattern& pattern, Elements elements, std::uint64_t first_place,
                         Mismatches* found, KernelLaunch launch);

}  // namespace ncclbench::kernels
