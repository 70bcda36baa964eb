#include "harness/inventory/cgroups.hpp"

#include "results/common/files.hpp"
#include "results/common/text.hpp"

namespace ncclbench::inventory {

std::vector<std::filesystem::path> own_cgroups(const std::string& controller) {
  std::vector<std::filesystem::path> dirs;
  for (const std::string& line : split(read_file("/proc/self/cgroup").value_or(""), "\n")) {
    const std::size_t path_start = line.find(":/");
    const bool unified = line.starts_with("0::");
    if (path_start == std::string::npos) continue;
    if (!unified && !has(split(line.substr(0, path_start), ":,"), controller)) continue;
    const std::filesystem::path root = "/sys/fs/cgroup/" + (unified ? "" : controller);
    for (std::filesystem::path group = line.substr(path_start + 2);; group = group.parent_path()) {
      dirs.push_back(root / group);
      if (!group.has_relative_path()) break;
    }
  }
  return dirs;
}

}  // namespace ncclbench::inventory
