#pragma once

// Lets a C++ compiler take a .cu file whose kernels have one-dimensional grids, no shared memory and no
// barrier. The build rewrites `kernel<<<configuration>>>(arguments)` as
// `emulated_cuda::Launch(kernel, configuration)(arguments)`.

#include <algorithm>
#include <utility>

#include "tests/cuda_runtime/launch.hpp"

#undef __device__
#undef __global__
#undef __launch_bounds__
#define __device__
#define __global__
#define __launch_bounds__(threads)

namespace emulated_cuda {

struct Index {
  unsigned x;
};

}  // namespace emulated_cuda

inline thread_local emulated_cuda::Index threadIdx, blockIdx, blockDim, gridDim;

// The threads of a grid run one after another, so these need not be atomic.

inline unsigned long long atomicAdd(unsigned long long* address, unsigned long long value) {
  return std::exchange(*address, *address + value);
}

inline unsigned long long atomicMin(unsigned long long* address, unsigned long long value) {
  return std::exchange(*address, std::min(*address, value));
}

namespace emulated_cuda {

template <class... Parameters>
struct Launch {
  Launch(void (*function)(Parameters...), unsigned grid, unsigned block, int /*shared_bytes*/,
         cudaStream_t on)
      : kernel(function), blocks(grid), threads(block), stream(on) {}

  void operator()(Parameters... arguments) const {
    launch_kernel(blocks, threads, stream, [*this, arguments...] {
      gridDim.x = blocks;
      blockDim.x = threads;
      // The blocks run backwards, since a kernel must not depend on their order.
      for (blockIdx.x = blocks; blockIdx.x-- > 0;) {
        for (threadIdx.x = 0; threadIdx.x < threads; ++threadIdx.x) kernel(arguments...);
      }
    });
  }

  void (*kernel)(Parameters...);
  unsigned blocks;
  unsigned threads;
  cudaStream_t stream;
};

}  // namespace emulated_cuda
