#pragma once

#include <chrono>
#include <memory>

#include "tests/cuda_runtime/stream.hpp"

namespace emulated_cuda {

/// One cudaEventRecord: whether the stream has got there, and when.
struct Recording {
  std::chrono::steady_clock::time_point time;
  std::atomic<bool> complete = false;
};

}  // namespace emulated_cuda

struct CUevent_st {
  emulated_cuda::Gpu* gpu;
  bool keeps_time;
  std::shared_ptr<emulated_cuda::Recording> latest;  // null until the event is first recorded
  CUgraph_st* captured_in = nullptr;
};
