#include "harness/inventory/interfaces.hpp"

#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <array>
#include <climits>

#include "harness/inventory/netlink.hpp"
#include "harness/os/unique_fd.hpp"
#include "results/common/address.hpp"
#include "results/common/text.hpp"

namespace ncclbench::inventory {
namespace {

/// An interface, with what only the kernel needs to know of it.
struct KernelLink {
  Interface interface;
  unsigned index = 0;
  unsigned master_index = 0;
  std::string driver;  // of a virtual device; hardware has none
};

InterfaceKind interface_kind(unsigned hardware_type, std::string_view driver) {
  const auto is_one_of = [&](std::initializer_list<std::string_view> drivers) {
    return has(drivers, driver);
  };
  if (hardware_type == ARPHRD_LOOPBACK) return InterfaceKind::loopback;
  if (is_one_of({"bond", "team"})) return InterfaceKind::bond;
  if (hardware_type == ARPHRD_INFINIBAND) return InterfaceKind::ipoib;
  if (driver == "vlan") return InterfaceKind::vlan;
  if (driver == "bridge") return InterfaceKind::bridge;
  if (is_one_of({"macvlan", "macvtap", "ipvlan", "ipvtap"})) return InterfaceKind::macvlan;
  if (is_one_of({"veth", "netkit"})) return InterfaceKind::veth;
  if (is_one_of({"tun", "vxlan", "geneve", "wireguard", "ipip", "sit", "gre", "gretap", "ip6gre", "ip6gretap",
                 "ip6tnl", "vti", "vti6", "xfrm", "ppp", "ovpn"}))
    return InterfaceKind::tunnel;
  return hardware_type == ARPHRD_ETHER && is_one_of({"", "dsa"}) ? InterfaceKind::physical
                                                                 : InterfaceKind::other;
}

/// A veth leads to a container, and a tap to a virtual machine.
bool leads_off_host(const KernelLink& port) {
  return port.interface.kind != InterfaceKind::veth && port.interface.kind != InterfaceKind::other &&
         port.driver != "tun";
}

std::optional<int> nominal_speed_Mbps(const os::UniqueFd& socket, const std::string& name) {
  ethtool_cmd settings{.cmd = ETHTOOL_GSET};
  ifreq request{};
  name.copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_data = reinterpret_cast<char*>(&settings);
  if (::ioctl(socket.get(), SIOCETHTOOL, &request) != 0) return std::nullopt;
  const std::uint32_t speed = ethtool_cmd_speed(&settings);
  if (speed == 0 || speed == UINT16_MAX || speed > INT_MAX)
    return std::nullopt;  // three ways to say "unknown"
  return static_cast<int>(speed);
}

std::vector<KernelLink> read_kernel_links() {
  using namespace netlink;
  const os::UniqueFd socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  std::vector<KernelLink> links;
  for (const std::string& body : request(RTM_GETLINK, NLM_F_DUMP, bytes_of(ifinfomsg{}))) {
    const auto fixed = value_in<ifinfomsg>(body);
    Attributes attributes = attributes_after<ifinfomsg>(body);
    KernelLink link{.index = static_cast<unsigned>(fixed.ifi_index),
                    .master_index = value_in<unsigned>(attributes[IFLA_MASTER]),
                    .driver = text_in(attributes_in(attributes[IFLA_LINKINFO])[IFLA_INFO_KIND])};
    link.interface = {.name = text_in(attributes[IFLA_IFNAME]),
                      .kind = interface_kind(fixed.ifi_type, link.driver),
                      .up = (fixed.ifi_flags & IFF_UP) != 0,
                      .running = (fixed.ifi_flags & IFF_RUNNING) != 0,
                      .mtu = value_in<int>(attributes[IFLA_MTU])};
    if (link.interface.running) link.interface.speed_Mbps = nominal_speed_Mbps(socket, link.interface.name);
    links.push_back(std::move(link));
  }
  return links;
}

struct KernelAddress {
  unsigned index;
  IpAddress address;
  int prefix_length;
  std::string label;
};

std::vector<KernelAddress> read_kernel_addresses() {
  using namespace netlink;
  std::vector<KernelAddress> addresses;
  for (const std::string& body : request(RTM_GETADDR, NLM_F_DUMP, bytes_of(ifaddrmsg{}))) {
    const auto fixed = value_in<ifaddrmsg>(body);
    if (fixed.ifa_family != AF_INET && fixed.ifa_family != AF_INET6) continue;
    Attributes attributes = attributes_after<ifaddrmsg>(body);
    // On a point-to-point link, IFA_ADDRESS is the far end's.
    const std::string_view own = attributes[attributes.contains(IFA_LOCAL) ? IFA_LOCAL : IFA_ADDRESS];
    const IpAddress address{fixed.ifa_family == AF_INET6, value_in<decltype(IpAddress::bytes)>(own)};
    addresses.push_back({fixed.ifa_index, address, fixed.ifa_prefixlen, text_in(attributes[IFA_LABEL])});
  }
  return addresses;
}

std::string address_bytes(const IpAddress& address) {
  return netlink::bytes_of(address.bytes).substr(0, address.is_ipv6 ? 16 : 4);
}

/// Every interface has a route to fe80::/64, so the scope or the local address must tell which is meant.
unsigned link_local_scope(const std::string& local_address, const std::string& peer_address) {
  for (const std::string& address : {peer_address, local_address}) {
    if (!contains(address, "%")) continue;
    const std::string scope = address.substr(address.find('%') + 1);
    return parse_number<unsigned>(scope).value_or(::if_nametoindex(scope.c_str()));
  }
  for (const KernelAddress& held : read_kernel_addresses()) {
    if (held.address == IpAddress::parse(local_address)) return held.index;
  }
  return 0;
}

}  // namespace

std::vector<Interface> list_interfaces() {
  std::vector<KernelLink> links = read_kernel_links();
  std::map<unsigned, Interface*> by_index;
  for (KernelLink& link : links) by_index[link.index] = &link.interface;

  for (const auto& [index, address, prefix_length, label] : read_kernel_addresses()) {
    if (!by_index.contains(index)) continue;
    Interface& holder = *by_index[index];
    holder.addresses.push_back({address.text(), prefix_length, label == holder.name ? "" : label});
  }
  for (KernelLink& port : links) {
    if (!by_index.contains(port.master_index)) continue;
    Interface& master = *by_index[port.master_index];
    port.interface.master = master.name;
    const bool is_better = master.uplink.empty() || port.interface.running;
    if (master.kind == InterfaceKind::bridge && leads_off_host(port) && is_better)
      master.uplink = port.interface.name;
  }

  std::vector<Interface> interfaces;
  interfaces.reserve(links.size());
  for (KernelLink& link : links) interfaces.push_back(std::move(link.interface));
  return interfaces;
}

std::string route_interface(const std::string& local_address, const std::string& peer_address) {
  using namespace netlink;
  const std::optional<IpAddress> peer = IpAddress::parse(peer_address);
  if (!peer) return "";
  const std::optional<IpAddress> local = IpAddress::parse(local_address);
  const bool from_local = local && local->is_ipv6 == peer->is_ipv6 && local->bytes != IpAddress{}.bytes;
  const std::uint8_t bits = peer->is_ipv6 ? 128 : 32;

  const std::string route =
      bytes_of(rtmsg{.rtm_family = static_cast<std::uint8_t>(peer->is_ipv6 ? AF_INET6 : AF_INET),
                     .rtm_dst_len = bits,
                     .rtm_src_len = from_local ? bits : std::uint8_t{0}});
  std::map<std::uint16_t, std::string> attributes{{RTA_DST, address_bytes(*peer)}};
  if (from_local) attributes[RTA_SRC] = address_bytes(*local);
  if (peer->is_ipv6 && peer->is_link_local())
    attributes[RTA_OIF] = bytes_of(link_local_scope(local_address, peer_address));

  const std::vector<std::string> routes = request(RTM_GETROUTE, 0, route, attributes);
  if (routes.empty()) return "";
  const unsigned type = value_in<rtmsg>(routes[0]).rtm_type;
  if (type == RTN_UNREACHABLE || type == RTN_BLACKHOLE || type == RTN_PROHIBIT) return "";
  std::array<char, IF_NAMESIZE> name{};
  ::if_indextoname(value_in<unsigned>(attributes_after<rtmsg>(routes[0])[RTA_OIF]), name.data());
  return name.data();
}

std::string interface_of_socket(const std::string& local_address, const std::string& peer_address) {
  std::string route = route_interface(local_address, peer_address);
  // Nearly always the route's interface holds the address, which is quicker to see than all links.
  for (const KernelAddress& held : read_kernel_addresses()) {
    if (held.address != IpAddress::parse(local_address) || route == "lo") continue;
    if (held.index == ::if_nametoindex(route.c_str())) break;
    for (const KernelLink& link : read_kernel_links()) {
      if (link.index == held.index && !link.interface.running) return link.interface.name;
    }
    return route_interface(local_address, peer_address);  // the link may just have come up
  }
  return route;
}

}  // namespace ncclbench::inventory
