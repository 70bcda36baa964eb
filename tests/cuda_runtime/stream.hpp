#pragma once

#include <cuda_runtime_api.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "tests/cuda_runtime/gpu.hpp"

namespace emulated_cuda {

using StreamOperation = std::function<void()>;

/// Waits for all the work that has been queued on a GPU, as cudaFree does.
void synchronize_gpu(const Gpu& gpu);

/// The stream behind a handle. The null stream is an ordinary stream of the thread's GPU, which is right as
/// long as all other streams are non-blocking.
CUstream_st& stream_of(cudaStream_t handle);

}  // namespace emulated_cuda

/// The operations that were captured. They run one after another, in the order of their capture.
struct CUgraph_st {
  std::vector<emulated_cuda::StreamOperation> nodes;
  bool forbids_unsafe_calls = false;
  bool invalidated = false;
};

/// A queue of operations, and the thread that runs them in order. A stream is never freed, since the work
/// that was queued on it goes on after cudaStreamDestroy.
struct CUstream_st {
  /// A real GPU's launch queue is about this deep. A launch blocks while it is full.
  static constexpr std::size_t queue_depth = 1024;

  explicit CUstream_st(emulated_cuda::Gpu& owner);

  /// Queues the operation or, during a capture, adds it to the graph.
  cudaError_t submit(emulated_cuda::StreamOperation operation);

  /// The same for a kernel or a host function, which the GPU counts and may fail.
  cudaError_t launch(emulated_cuda::StreamOperation kernel);

  /// Why the host may not look at the stream now. Asking during a capture invalidates the capture.
  cudaError_t check_host_access();

  bool idle();
  void synchronize();
  void destroy();

  emulated_cuda::Gpu& gpu;
  std::atomic<CUgraph_st*> capture = nullptr;

 private:
  void run();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<emulated_cuda::StreamOperation> queue_;
  std::uint64_t queued_ = 0;
  std::uint64_t finished_ = 0;
  std::atomic<bool> destroyed_ = false;
};
