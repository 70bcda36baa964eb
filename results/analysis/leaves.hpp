#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "results/model/report.hpp"

namespace ncclbench::analysis {

/// The hosts that have at most half as many adapters as is usual, such as login nodes and the fabric's
/// managers. They need not be cabled like the rest.
std::set<std::string> service_hosts(const Fabric& fabric);

/// Which leaf switch each host of a report is on. Where the fabric lists its cables, each rail may have
/// another.
class Leaves {
 public:
  explicit Leaves(const Report& report);

  /// Empty where it is unknown. For an adapter that is not listed, or none, that of the host's first rail.
  std::string leaf_of(const std::string& host, const std::string& adapter = "") const;

  /// That of one end of a test between two hosts.
  std::string leaf_at(const GroupTest& test, std::size_t side) const {
    return leaf_of(test.hosts[side], side < test.adapters.size() ? test.adapters[side] : "");
  }

  /// The hosts by their first rail's leaf, with leaves under one switch next to each other. Hosts on no known
  /// leaf come last, under an empty name.
  std::vector<std::pair<std::string, std::vector<std::string>>> group(
      const std::vector<std::string>& hosts) const;

  /// Those that have any rail on it.
  std::vector<std::string> hosts_on(const std::string& leaf) const;

  /// Whether the host's rails are on several leaves that reach each other.
  bool has_joined_rails(const std::string& host) const;

  bool any() const { return !by_host_.empty(); }

 private:
  std::map<std::string, std::map<std::string, std::string>> by_host_;  // and then by adapter
  std::map<std::string, std::string> parents_;
  std::map<std::string, std::size_t> components_;  // the same for switches that reach each other
};

}  // namespace ncclbench::analysis
