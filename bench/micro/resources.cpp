// The temporary files and the memory that a benchmark uses.

#include <fmt/format.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "bench/micro/micro.hpp"

namespace ncclbench::micro {

std::filesystem::path scratch_path(std::string_view name) {
  return std::filesystem::temp_directory_path() / fmt::format("ncclbench-micro-{}-{}", ::getpid(), name);
}

void reset_peak_memory() {
  ::malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << "5";  // sets the peak resident size to the current one
}

void record_peak_memory(benchmark::State& state) {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  state.counters["peak_MB"] = static_cast<double>(usage.ru_maxrss) * 1024 / 1e6;
}

}  // namespace ncclbench::micro
