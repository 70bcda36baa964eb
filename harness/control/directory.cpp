#include "harness/control/directory.hpp"

#include "results/diagnose/networks.hpp"
#include "results/support/address.hpp"
#include "results/support/text.hpp"

namespace ncclbench {

Listing listing_of(const std::vector<Interface>& interfaces, std::string stack, std::uint16_t port) {
  Listing listing{.stack = std::move(stack), .port = port};
  for (const Interface& interface : interfaces) {
    for (const InterfaceAddress& address : usable_addresses(interface)) {
      listing.addresses.push_back(address.address);
      if (is_routable(interface, address)) listing.routable.push_back(address.address);
    }
  }
  return listing;
}

Dialed Directory::call(int process, Seconds timeout) const {
  const Listing& own = listings.at(static_cast<std::size_t>(self));
  const Listing& peer = listings.at(static_cast<std::size_t>(process));
  if (peer.stack == own.stack) return call(process, std::array{Attempt{"127.0.0.1"}}, timeout);

  // Small segments pass a network whose MTU is wrong, which is one of the faults to be reported over it.
  constexpr int small_segments = 1160;
  std::vector<Attempt> attempts;
  for (const std::string& address : peer.addresses) {
    if (has(own.addresses, address)) continue;
    const bool near = std::any_of(own_subnets.begin(), own_subnets.end(),
                                  [&](const std::string& subnet) { return in_subnet(address, subnet); });
    if (!near && !has(peer.routable, address)) continue;
    // A router is only troubled when no shared subnet answers. The second try outruns TCP's own, after a
    // loss.
    const Seconds delay(near ? 0 : 0.1);
    attempts.push_back({address, delay, small_segments});
    attempts.push_back({address, delay + Seconds(0.4), small_segments});
  }
  return call(process, attempts, timeout);
}

Dialed Directory::call(int process, std::span<const Attempt> attempts, Seconds timeout) const {
  const std::uint16_t port = listings.at(static_cast<std::size_t>(process)).port;
  return dial(attempts, port, {credentials.greeting(process), credentials.password(self)}, timeout);
}

}  // namespace ncclbench
