#include "harness/inventory/memory.hpp"

#include <algorithm>
#include <limits>

#include "harness/inventory/cgroups.hpp"
#include "results/common/files.hpp"
#include "results/common/text.hpp"
#include "results/common/units.hpp"

namespace ncclbench::inventory {

std::uint64_t available_host_memory() {
  std::uint64_t available = std::numeric_limits<std::uint64_t>::max();
  const auto limit_to = [&](std::string_view number, std::uint64_t unit) {
    if (const auto limit = parse_number<std::uint64_t>(trim(number)))
      available = std::min(available, *limit * unit);
  };
  for (const std::string& line : split(read_file("/proc/meminfo").value_or(""), "\n")) {
    if (line.starts_with("MemAvailable:")) limit_to(split(line, " ").at(1), KiB);
  }
  for (const std::filesystem::path& cgroup : own_cgroups("memory")) {
    for (const char* file : {"memory.max", "memory.limit_in_bytes"})
      limit_to(read_file(cgroup / file).value_or(""), 1);
  }
  return available;
}

}  // namespace ncclbench::inventory
