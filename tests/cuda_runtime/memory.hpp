#pragma once

#include <cstddef>
#include <optional>

#include "tests/cuda_runtime/gpu.hpp"

namespace emulated_cuda {

/// Memory that the runtime knows of. All other memory is pageable host memory.
struct Allocation {
  std::byte* start;
  std::size_t bytes;
  Gpu* gpu;  // null for pinned host memory
};

void add_allocation(const Allocation& allocation);
void remove_allocation(const void* start);
std::optional<Allocation> find_allocation(const void* address);

/// Where the processor has protection keys, a thread that has not called this dies if it touches GPU memory.
void allow_access_to_gpu_memory();

}  // namespace emulated_cuda
