#include <fmt/format.h>

#include "results/diagnose/evidence.hpp"
#include "results/diagnose/fixes.hpp"
#include "results/diagnose/rule.hpp"
#include "results/diagnose/states.hpp"
#include "results/diagnose/usage.hpp"

namespace ncclbench::rules {
namespace {

Findings check_duplicate_address(const Cluster& cluster) {
  Finding finding{.severity = severity_of_hazard(cluster.report)};
  std::map<std::string, std::vector<std::string>> holders;  // by interface and address
  for (const Host& host : cluster.report.hosts) {
    for (const std::string& name : selected_interfaces(cluster, host)) {
      const Interface* interface = find_interface(host, name);
      if (interface == nullptr || interface->addresses.empty()) continue;
      const std::string& address = interface->addresses.front().address;
      if (address.starts_with("127.") || cluster.hosts_at(address).size() < 2) continue;
      finding.hosts.push_back(host.name);
      finding.interfaces.push_back(name);
      holders[fmt::format("{} ({})", name, address)].push_back(host.name);
    }
  }
  if (holders.empty()) return {};
  for (const auto& [interface, hosts] : holders) {
    add_evidence(finding, Grade::predicted,
                 fmt::format("the settings select {}{}", interface, on_hosts(hosts)));
  }
  finding.summary = fmt::format(
      "{} has the same address on several hosts, so a rank that calls a peer there reaches its own host",
      holders.begin()->first);
  finding.fix = pin_to_best_network(cluster);
  return {finding};
}

}  // namespace

Rule nic_duplicate_address() {
  return {
      .id = "nic.duplicate-address",
      .title = "Several hosts have the same address",
      .explanation =
          "A selected interface has one address on several hosts, as `docker0` has 172.17.0.1 and a BMC's "
          "USB link 169.254.3.1. A rank that calls a peer there reaches its own host. Open MPI often passes "
          "small messages and hangs on the first large one, for which it opens its other interfaces.",
      .check = check_duplicate_address,
      .consequences = {"run.hang", "run.error", "nic.virtual-bridge", "nic.mismatch"}};
}

}  // namespace ncclbench::rules
