#include "harness/bootstrap/address_book.hpp"

#include "results/analysis/networks.hpp"
#include "results/common/address.hpp"
#include "results/common/text.hpp"

namespace ncclbench::bootstrap {

PeerAddress peer_address_of(const std::vector<Interface>& interfaces, std::string stack, std::uint16_t port) {
  PeerAddress peer_address{.stack = std::move(stack), .port = port};
  for (const Interface& interface : interfaces) {
    for (const InterfaceAddress& address : analysis::usable_addresses(interface)) {
      peer_address.addresses.push_back(address.address);
      if (analysis::is_routable(interface, address)) peer_address.routable.push_back(address.address);
    }
  }
  return peer_address;
}

ConnectResult AddressBook::connect(int process, Seconds timeout) const {
  const PeerAddress& own = peers.at(static_cast<std::size_t>(self));
  const PeerAddress& peer = peers.at(static_cast<std::size_t>(process));
  if (peer.stack == own.stack) return connect(process, std::array{Attempt{"127.0.0.1"}}, timeout);

  // Small segments pass a network whose MTU is wrong, which is one of the faults to be reported over it.
  constexpr int small_segments = 1160;
  std::vector<Attempt> attempts;
  for (const std::string& address : peer.addresses) {
    if (has(own.addresses, address)) continue;
    const bool near = std::any_of(own_subnets.begin(), own_subnets.end(),
                                  [&](const std::string& subnet) { return in_subnet(address, subnet); });
    if (!near && !has(peer.routable, address)) continue;
    // Routed addresses are tried only when no shared subnet answers. After a lost packet, the second attempt
    // is faster than TCP's own retry.
    const Seconds delay(near ? 0 : 0.1);
    attempts.push_back({address, delay, small_segments});
    attempts.push_back({address, delay + Seconds(0.4), small_segments});
  }
  return connect(process, attempts, timeout);
}

ConnectResult AddressBook::connect(int process, std::span<const Attempt> attempts, Seconds timeout) const {
  const std::uint16_t port = peers.at(static_cast<std::size_t>(process)).port;
  return connect_first(attempts, port, {credentials.banner(process), credentials.auth_token(self)}, timeout);
}

}  // namespace ncclbench::bootstrap
