#pragma once

#include <string>
#include <vector>

#include "results/model/host.hpp"

namespace ncclbench::inventory {

/// The interfaces of this process's network namespace, in the kernel's order.
std::vector<Interface> list_interfaces();

/// The interface that a packet to the peer leaves through, policy routing included: "lo" for an address of
/// this host, and empty where there is no route. The local address may be empty. Either may have a scope
/// ("%eth0").
std::string route_interface(const std::string& local_address, const std::string& peer_address);

/// The same for a socket that is open. A link that is down has lost its routes, but its sockets stay its own.
std::string interface_of_socket(const std::string& local_address, const std::string& peer_address);

}  // namespace ncclbench::inventory
