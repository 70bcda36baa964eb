#include "results/predict/name_filter.hpp"

#include "results/common/text.hpp"

namespace ncclbench::predict {

NameFilter::NameFilter(std::string_view list, std::size_t most_items) : excluding(list.starts_with('^')) {
  list.remove_prefix(excluding ? 1 : 0);
  exact = list.starts_with('=');
  for (const std::string& item : split(list.substr(exact ? 1 : 0), ",")) {
    if (item[0] == ':' || items.size() == most_items) continue;
    // By position, since NCCL_IB_HCA's name:port:rail:plane may have empty fields.
    const std::string name = item.substr(0, item.find(':'));
    const std::string rest = item.substr(std::min(name.size() + 1, item.size()));
    items.push_back({name, parse_number<int>(rest.substr(0, rest.find(':')))});
  }
}

bool NameFilter::matches(const Item& item, const std::string& name, std::optional<int> port) const {
  return (exact ? name == item.name : name.starts_with(item.name)) &&
         (!port || !item.port || port == item.port);
}

bool NameFilter::admits(const std::string& name, std::optional<int> port) const {
  const auto is_listed = [&](const Item& item) { return matches(item, name, port); };
  return (items.empty() || std::ranges::any_of(items, is_listed)) != excluding;
}

bool has_nccl_before(int minor, const Process& process) {
  const std::vector<std::string> parts = split(value_of(process.versions, "nccl"), ".");
  return parts.size() >= 2 && parts[0] == "2" && parse_number<int>(parts[1]).value_or(minor) < minor;
}

}  // namespace ncclbench::predict
