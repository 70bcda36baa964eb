#include "harness/launcher/callback_address.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "harness/inventory/interfaces.hpp"
#include "harness/os/environment.hpp"
#include "results/analysis/networks.hpp"
#include "results/common/address.hpp"
#include "results/common/text.hpp"

namespace ncclbench::launcher {
namespace {

bool is_listed(const std::string& list, const Interface& interface, const std::string& address) {
  return std::ranges::any_of(split(list, ","), [&](const std::string& entry) {
    return entry == interface.name || in_subnet(address, entry);
  });
}

Argv launcher_addresses() {
  const std::string include = os::environment({"OMPI_MCA_oob_tcp_if_include", "PRTE_MCA_prte_if_include"});
  const std::string exclude = os::environment({"OMPI_MCA_oob_tcp_if_exclude", "PRTE_MCA_prte_if_exclude"});
  Argv addresses;
  for (const Interface& interface : inventory::list_interfaces()) {
    for (const InterfaceAddress& own : analysis::usable_addresses(interface)) {
      if (contains(own.address, ":") || is_listed(exclude, interface, own.address)) continue;
      if (include.empty() || is_listed(include, interface, own.address))
        addresses.push_back(fmt::format("{}/{}", own.address, own.prefix_length.value_or(32)));
    }
  }
  return addresses;
}

/// The ports that a firewall has been opened for, or else 0, which is any.
std::vector<int> launcher_ports() {
  std::vector<int> ports;
  const std::string ranges =
      os::environment({"OMPI_MCA_oob_tcp_dynamic_ipv4_ports", "PRTE_MCA_oob_tcp_dynamic_ipv4_ports"});
  for (const std::string& range : split(ranges, ",")) {
    const Argv ends = split(range, "-");
    if (ends.empty()) continue;
    const int last = parse_number<std::uint16_t>(ends.back()).value_or(0);
    for (int port = parse_number<std::uint16_t>(ends[0]).value_or(1); port <= last; ++port)
      ports.push_back(port);
  }
  return ports.empty() ? std::vector{0} : ports;
}

}  // namespace

CallbackListener::CallbackListener() {
  for (const int wanted : launcher_ports()) {
    socket_ = os::UniqueFd(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const int on = 1;
    ::setsockopt(socket_.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    sockaddr_in own{.sin_family = AF_INET, .sin_port = htons(static_cast<std::uint16_t>(wanted))};
    socklen_t size = sizeof own;
    auto* generic = reinterpret_cast<sockaddr*>(&own);
    // The kernel completes a connection that nobody accepts.
    if (::bind(socket_.get(), generic, size) != 0 || ::listen(socket_.get(), SOMAXCONN) != 0) continue;
    ::getsockname(socket_.get(), generic, &size);
    port = ntohs(own.sin_port);
    addresses = launcher_addresses();
    return;
  }
}

}  // namespace ncclbench::launcher
