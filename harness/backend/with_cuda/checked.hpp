#pragma once

#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <stdexcept>

namespace ncclbench::backend {

inline void check_cuda(cudaError_t result, const char* call, std::string_view place = "") {
  if (result == cudaSuccess) return;
  throw std::runtime_error(
      fmt::format("{} failed{}: {} ({})", call, place, cudaGetErrorString(result), cudaGetErrorName(result)));
}

}  // namespace ncclbench::backend

/// Calls a CUDA function, and throws with its name if it fails.
#define NCCLBENCH_CUDA(function, ...) check_cuda(function(__VA_ARGS__), #function)
