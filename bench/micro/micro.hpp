#pragma once

#include <benchmark/benchmark.h>

#include <filesystem>
#include <functional>
#include <string>

#include "harness/backend/device.hpp"

namespace ncclbench::micro {

using DeviceMaker = std::function<std::unique_ptr<backend::Device>()>;

void register_kernel_speeds(const std::string& memory, const DeviceMaker& make_device);
void register_cpu_reference_check(const std::string& memory, const DeviceMaker& make_device);

/// These need every process of the launch.
void register_harness_overhead(int rank, int ranks);

/// Writes the Flight Recorder dumps of a job with tensor- and data-parallel groups, in which the middle rank
/// has stopped on the host. Returns their size.
std::uint64_t write_made_up_dumps(const std::filesystem::path& dir, int ranks, int entries, bool as_json);

std::filesystem::path scratch_path(std::string_view name);

/// The kernel keeps one peak for the process, which would otherwise be that of an earlier benchmark.
void reset_peak_memory();
void record_peak_memory(benchmark::State& state);

inline void wait_for(backend::Device& device) {
  while (!device.idle()) {
  }
}

}  // namespace ncclbench::micro
