#pragma once

#include <cuda_runtime_api.h>

#include <functional>

namespace emulated_cuda {

/// Queues a kernel. `grid` runs all of its threads. As with <<<...>>>, cudaGetLastError gives the result.
void launch_kernel(unsigned blocks, unsigned threads, cudaStream_t stream, std::function<void()> grid);

}  // namespace emulated_cuda
