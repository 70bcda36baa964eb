#pragma once

#include <string>
#include <vector>

#include "results/model/host.hpp"
#include "results/model/process.hpp"

namespace ncclbench::analysis {

/// The first few addresses by which another host might reach this interface, IPv4 first.
std::vector<InterfaceAddress> usable_addresses(const Interface& interface);

/// A bridge that, as far as its ports tell, only leads to the host's own containers.
bool is_inner_bridge(const Interface& interface);

/// Whether the address means the same interface to a host in another subnet.
bool is_routable(const Interface& interface, const InterfaceAddress& address);

/// One of the names that container engines give their bridges. The name is used only where the other facts do
/// not decide.
bool is_named_for_containers(std::string_view interface);

/// Those, and the names of container ports, overlays and tunnels.
bool is_named_as_virtual(std::string_view interface);

std::vector<std::string> subnets_of(const std::vector<Interface>& interfaces);

/// The host's interface in the same subnet as the address, or null.
const Interface* interface_toward(const Host& host, const std::string& address);

/// Still connecting, or sending the same bytes again and again.
bool is_stuck(const Connection& connection);

/// Why NCCL's peers cannot use the interface's address: it is "a port of the bridge docker0", or "an
/// interface with only a link-local address". Empty for any other interface.
std::string why_link_is_local(const Host& host, const Interface& interface);

}  // namespace ncclbench::analysis
