#include "harness/inventory/sysfs.hpp"

#include "results/common/files.hpp"
#include "results/common/text.hpp"

namespace ncclbench::inventory {

std::string read_attribute(const std::filesystem::path& path) {
  return std::string(trim(read_file(path).value_or("")));
}

std::vector<std::string> list_names(const std::filesystem::path& dir) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(dir, error), end; !error && entry != end;
       entry.increment(error))
    names.push_back(entry->path().filename());
  std::ranges::sort(names, {}, [](const std::string& name) {
    return std::tuple(name.substr(0, name.find_last_not_of("0123456789") + 1), name.size(), name);
  });
  return names;
}

}  // namespace ncclbench::inventory
