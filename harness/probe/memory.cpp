#include "harness/probe/memory.hpp"

#include <algorithm>
#include <limits>

#include "results/support/files.hpp"
#include "results/support/text.hpp"
#include "results/support/units.hpp"

namespace ncclbench {

std::uint64_t available_host_memory() {
  std::uint64_t available = std::numeric_limits<std::uint64_t>::max();
  const auto limit_to = [&](std::string_view number, std::uint64_t unit) {
    if (const auto limit = parse_number<std::uint64_t>(trim(number)))
      available = std::min(available, *limit * unit);
  };
  for (const std::string& line : split(read_file("/proc/meminfo").value_or(""), "\n")) {
    if (line.starts_with("MemAvailable:")) limit_to(split(line, " ").at(1), KiB);
  }

  // A limit may stand on any cgroup above ours: Slurm puts it on the job, not on the task.
  for (const std::string& line : split(read_file("/proc/self/cgroup").value_or(""), "\n")) {
    const bool unified = line.starts_with("0::");
    if (!unified && !contains(line, ":memory:")) continue;
    const std::filesystem::path root = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (std::filesystem::path group = line.substr(line.find(":/") + 2);; group = group.parent_path()) {
      limit_to(read_file(root / group / (unified ? "memory.max" : "memory.limit_in_bytes")).value_or(""), 1);
      if (!group.has_relative_path()) break;
    }
  }
  return available;
}

}  // namespace ncclbench
