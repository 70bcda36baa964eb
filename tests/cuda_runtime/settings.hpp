#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace emulated_cuda {

enum class FaultKind { none, stop, ecc };

/// What EMULATED_CUDA_FAULT asks of this process.
struct Fault {
  FaultKind kind = FaultKind::none;
  std::optional<int> gpu;    // unknown: each of the process's GPUs
  std::uint64_t launch = 1;  // counts the kernels and host functions that a GPU runs
};

/// The environment variables that steer the runtime. The manual's page on test doubles lists them.
struct Settings {
  std::vector<int> visible_gpus;  // their numbers on the host, in the order of CUDA_VISIBLE_DEVICES
  std::size_t memory_bytes;
  std::chrono::microseconds delay;  // before each operation of a stream
  Fault fault;
};

/// A setting that cannot be read ends the process, so that no test passes without its fault.
const Settings& settings();

}  // namespace emulated_cuda
