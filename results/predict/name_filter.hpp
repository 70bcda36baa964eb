#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "results/model/process.hpp"

namespace ncclbench::predict {

/// The grammar of NCCL_SOCKET_IFNAME and NCCL_IB_HCA. A leading '^' and then '=' apply to the whole list.
struct NameFilter {
  struct Item {
    std::string name;
    std::optional<int> port;
  };

  NameFilter(std::string_view list, std::size_t most_items);

  bool matches(const Item& item, const std::string& name, std::optional<int> port) const;
  bool admits(const std::string& name, std::optional<int> port = std::nullopt) const;

  bool excluding = false;
  bool exact = false;
  std::vector<Item> items;
};

/// Whether the process's NCCL is older than 2.`minor`. An unknown one is the newest.
bool has_nccl_before(int minor, const Process& process);

}  // namespace ncclbench::predict
