#include "harness/probe/sysfs.hpp"

#include "results/support/files.hpp"
#include "results/support/text.hpp"

namespace ncclbench {

std::string read_attribute(const std::filesystem::path& path) {
  return std::string(trim(read_file(path).value_or("")));
}

std::vector<std::string> list_names(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error))
    names.push_back(entry->path().filename());
  std::ranges::sort(names, {}, [](const std::string& name) {
    return std::tuple(name.substr(0, name.find_last_not_of("0123456789") + 1), name.size(), name);
  });
  return names;
}

}  // namespace ncclbench
