#pragma once

#include <cuda_runtime_api.h>

#include <atomic>
#include <cstdint>

namespace emulated_cuda {

/// One emulated GPU, as this process sees it.
struct Gpu {
  int number = 0;  // on the host, whatever CUDA_VISIBLE_DEVICES says
  std::atomic<std::size_t> allocated_bytes = 0;
  std::atomic<std::uint64_t> launches = 0;
  std::atomic<cudaError_t> sticky_error = cudaSuccess;  // every later call on this GPU returns it

  int pci_bus() const { return 0x18 + 8 * number; }

  /// Made from the host name, so that the hosts of a lab have different GPUs.
  cudaUUID_t uuid() const;

  /// Counts a launch, and causes the fault that is due. Returns whether the launch should run.
  bool begin_launch();
};

/// The state that CUDA keeps for each host thread.
struct ThreadState {
  int device = 0;
  cudaError_t last_error = cudaSuccess;
  int captures = 0;  // that this thread has begun in a mode that forbids unsafe calls
  cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;

  bool forbids_unsafe_calls() const { return captures > 0 && capture_mode != cudaStreamCaptureModeRelaxed; }
};

ThreadState& thread_state();

/// Null for an index that names no visible GPU.
Gpu* find_gpu(int device);

/// Keeps an error for cudaGetLastError, and returns it.
cudaError_t report(cudaError_t result);

}  // namespace emulated_cuda
