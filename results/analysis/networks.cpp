#include "results/analysis/networks.hpp"

#include <algorithm>

#include "results/common/address.hpp"

namespace ncclbench::analysis {

std::vector<InterfaceAddress> usable_addresses(const Interface& interface) {
  constexpr std::size_t most = 4;
  std::vector<InterfaceAddress> usable;
  for (const bool ipv6 : {false, true}) {
    for (const InterfaceAddress& address : interface.addresses) {
      const std::optional<IpAddress> ip = IpAddress::parse(address.address);
      if (!ip || ip->is_ipv6 != ipv6 || ip->is_loopback() || (ipv6 && ip->is_link_local())) continue;
      if (interface.running && usable.size() < most) usable.push_back(address);
    }
  }
  return usable;
}

bool is_inner_bridge(const Interface& interface) {
  return interface.kind == InterfaceKind::bridge && interface.uplink.empty();
}

std::string why_link_is_local(const Host& host, const Interface& interface) {
  const Interface* master = find_interface(host, interface.master);
  if (master != nullptr && master->kind == InterfaceKind::bridge)
    return "a port of the bridge " + master->name;
  const auto is_link_local = [](const InterfaceAddress& address) {
    const std::optional<IpAddress> ip = IpAddress::parse(address.address);
    return ip && ip->is_link_local();
  };
  const bool only_link_local =
      !interface.addresses.empty() && std::ranges::all_of(interface.addresses, is_link_local);
  return only_link_local ? "an interface with only a link-local address" : "";
}

bool is_routable(const Interface& interface, const InterfaceAddress& address) {
  const std::optional<IpAddress> ip = IpAddress::parse(address.address);
  return ip && !ip->is_link_local() && !is_inner_bridge(interface);
}

bool is_named_for_containers(std::string_view interface) {
  constexpr std::array prefixes{"docker", "br-", "cni", "virbr", "podman", "lxcbr", "lxdbr"};
  return std::any_of(prefixes.begin(), prefixes.end(),
                     [&](const char* prefix) { return interface.starts_with(prefix); });
}

bool is_named_as_virtual(std::string_view interface) {
  constexpr std::array prefixes{"veth", "cali", "flannel", "tun",   "vxlan", "cilium",
                                "lxc",  "kube", "weave",   "vmnet", "vbox",  "nodelocal"};
  return is_named_for_containers(interface) ||
         std::any_of(prefixes.begin(), prefixes.end(),
                     [&](const char* prefix) { return interface.starts_with(prefix); });
}

std::vector<std::string> subnets_of(const std::vector<Interface>& interfaces) {
  std::vector<std::string> subnets;
  for (const Interface& interface : interfaces) {
    for (const InterfaceAddress& address : usable_addresses(interface)) {
      if (address.prefix_length) subnets.push_back(subnet_of(address.address, *address.prefix_length));
    }
  }
  return subnets;
}

const Interface* interface_toward(const Host& host, const std::string& address) {
  for (const Interface& interface : host.interfaces) {
    for (const InterfaceAddress& own : usable_addresses(interface)) {
      if (own.prefix_length && in_subnet(address, subnet_of(own.address, *own.prefix_length)))
        return &interface;
    }
  }
  return nullptr;
}

bool is_stuck(const Connection& connection) {
  return connection.state == "connecting" || (connection.backoff > 1 && connection.unacknowledged_bytes > 0);
}

}  // namespace ncclbench::analysis
