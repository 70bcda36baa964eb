#include <fmt/format.h>

#include "results/diagnose/evidence.hpp"
#include "results/diagnose/fixes.hpp"
#include "results/diagnose/networks.hpp"
#include "results/diagnose/rule.hpp"
#include "results/diagnose/states.hpp"
#include "results/diagnose/usage.hpp"
#include "results/support/address.hpp"
#include "results/support/text.hpp"

namespace ncclbench::rules {
namespace {

Findings check_virtual_bridge(const Cluster& cluster) {
  if (!cluster.spans_hosts()) return {};
  std::set<std::pair<std::string, std::string>> reached;
  for (const Path& path : cluster.report.paths) {
    if (path.reachable) reached.emplace(path.to, path.peer_interface);
  }
  std::map<std::string, int> hosts_in_subnet;
  for (const Host& host : cluster.report.hosts) {
    for (const std::string& subnet : sorted_unique(subnets_of(host.interfaces))) ++hosts_in_subnet[subnet];
  }

  Finding finding{.severity = severity_of_hazard(cluster.report)};
  for (const Host& host : cluster.report.hosts) {
    for (const std::string& name : selected_interfaces(cluster, host)) {
      const Interface* bridge = find_interface(host, name);
      if (bridge == nullptr || !is_inner_bridge(*bridge) || bridge->addresses.empty() ||
          reached.contains({host.name, name}))
        continue;
      const InterfaceAddress& address = bridge->addresses.front();
      const std::string subnet = subnet_of(address.address, address.prefix_length.value_or(32));
      if (hosts_in_subnet[subnet] > 1 && !is_named_for_containers(name)) continue;
      if (cluster.hosts_at(address.address).size() > 1) continue;  // nic.duplicate-address says more
      finding.hosts.push_back(host.name);
      finding.interfaces.push_back(name);
      add_evidence(
          finding, Grade::predicted,
          fmt::format("the settings select {} ({}) on {}, a bridge with no uplink", name, subnet, host.name));
    }
  }
  if (finding.hosts.empty()) return {};
  finding.summary =
      fmt::format("a container bridge that other hosts cannot reach is selected{}", on_hosts(finding.hosts));
  finding.fix = pin_to_best_network(cluster);
  return {finding};
}

}  // namespace

Rule nic_virtual_bridge() {
  return {
      .id = "nic.virtual-bridge",
      .title = "A bridge that leads nowhere is selected",
      .explanation =
          "A selected interface is a bridge for the host's own containers or guests, which other hosts "
          "cannot reach. NCCL leaves out `docker*` but not Compose's `br-*` or `cni*`, and Open MPI leaves "
          "out none. A bridge over a real NIC, or one through which a probe reached another host, is fine.",
      .check = check_virtual_bridge,
      .consequences = {"run.hang", "run.error", "nic.mismatch"}};
}

}  // namespace ncclbench::rules
