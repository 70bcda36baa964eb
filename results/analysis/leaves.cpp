#include "results/analysis/leaves.hpp"

#include <algorithm>
#include <set>

#include "results/common/statistics.hpp"

namespace ncclbench::analysis {
namespace {

std::string without_domain(const std::string& name) { return name.substr(0, name.find('.')); }

std::map<std::string, std::size_t> connected_components(const Fabric& fabric) {
  std::map<std::string, const Switch*> by_name;
  for (const Switch& each : fabric.switches) by_name[each.name] = &each;
  std::map<std::string, std::size_t> components;
  for (std::size_t number = 0; number < fabric.switches.size(); ++number) {
    std::vector<std::string> open{fabric.switches[number].name};
    while (!open.empty()) {
      const std::string name = std::move(open.back());
      open.pop_back();
      if (!by_name.contains(name) || !components.try_emplace(name, number).second) continue;
      for (const SwitchPort& port : by_name.at(name)->switches) open.push_back(port.peer);
    }
  }
  return components;
}

}  // namespace

std::set<std::string> service_hosts(const Fabric& fabric) {
  std::map<std::string, double> adapters;
  for (const Switch& each : fabric.switches) {
    for (const SwitchPort& port : each.hosts) ++adapters[port.peer];
  }
  adapters.erase("");
  std::vector<double> counts;
  counts.reserve(adapters.size());
  for (const auto& [host, count] : adapters) counts.push_back(count);
  const double usual = median(counts);
  std::set<std::string> hosts;
  for (const auto& [host, count] : adapters) {
    if (2 * count <= usual) hosts.insert(host);
  }
  return hosts;
}

Leaves::Leaves(const Report& report) {
  if (!report.fabric) {
    for (const Host& host : report.hosts) {
      if (!host.leaf.empty()) by_host_[host.name][""] = host.leaf;
    }
    return;
  }
  components_ = connected_components(*report.fabric);
  std::map<std::string, std::string> by_guid;
  std::map<std::string, std::map<std::string, std::string>> by_name;
  for (const Switch& each : report.fabric->switches) {
    if (!each.switches.empty())
      parents_[each.name] = std::ranges::min(each.switches, {}, &SwitchPort::peer).peer;
    for (const SwitchPort& port : each.hosts) {
      if (!port.guid.empty()) by_guid[port.guid] = each.name;
      if (port.peer.empty()) continue;
      by_name[port.peer].try_emplace(port.adapter, each.name);
      by_name[without_domain(port.peer)].try_emplace(port.adapter, each.name);
    }
  }
  for (const Host& host : report.hosts) {
    // Descriptions are often a default, or out of date, so a GUID comes first.
    for (const RdmaPort& port : host.rdma_ports) {
      if (by_guid.contains(port.guid)) by_host_[host.name][port.name] = by_guid.at(port.guid);
    }
    for (const std::string& name : {host.node, host.hostname, without_domain(host.node)}) {
      if (by_name.contains(name)) by_host_.try_emplace(host.name, by_name.at(name));
    }
  }
}

std::string Leaves::leaf_of(const std::string& host, const std::string& adapter) const {
  const auto own = by_host_.find(host);
  if (own == by_host_.end()) return "";
  const auto rail = own->second.find(adapter);
  return (rail != own->second.end() ? rail : own->second.begin())->second;
}

std::vector<std::pair<std::string, std::vector<std::string>>> Leaves::group(
    const std::vector<std::string>& hosts) const {
  // A shorter name first puts leaf2 before leaf10.
  std::map<std::tuple<bool, std::string, std::size_t, std::string>, std::vector<std::string>> sorted;
  for (const std::string& host : hosts) {
    const std::string leaf = leaf_of(host);
    sorted[{leaf.empty(), parents_.contains(leaf) ? parents_.at(leaf) : "", leaf.size(), leaf}].push_back(
        host);
  }
  std::vector<std::pair<std::string, std::vector<std::string>>> groups;
  groups.reserve(sorted.size());
  for (auto& [key, own] : sorted) groups.emplace_back(std::get<3>(key), std::move(own));
  return groups;
}

std::vector<std::string> Leaves::hosts_on(const std::string& leaf) const {
  std::vector<std::string> hosts;
  for (const auto& [host, rails] : by_host_) {
    if (std::ranges::any_of(rails, [&](const auto& rail) { return rail.second == leaf; }))
      hosts.push_back(host);
  }
  return hosts;
}

bool Leaves::has_joined_rails(const std::string& host) const {
  if (!by_host_.contains(host)) return false;
  std::set<std::string> leaves;
  std::set<std::size_t> components;
  for (const auto& [adapter, leaf] : by_host_.at(host)) {
    leaves.insert(leaf);
    if (components_.contains(leaf)) components.insert(components_.at(leaf));
  }
  return leaves.size() > 1 && components.size() == 1;
}

}  // namespace ncclbench::analysis
