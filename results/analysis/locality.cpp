#include "results/analysis/locality.hpp"

#include <fmt/format.h>

#include "results/common/text.hpp"

namespace ncclbench::analysis {
namespace {

template <class Test>
const PciDevice* first_device(const Host& host, const Test& test) {
  const auto found = std::find_if(host.devices.begin(), host.devices.end(), test);
  return found == host.devices.end() ? nullptr : &*found;
}

}  // namespace

Distance distance_between(const PciDevice& a, const PciDevice& b) {
  const auto [only_a, only_b] = std::ranges::mismatch(a.bridges, b.bridges);
  const auto shared = only_a - a.bridges.begin();
  if (shared == 0)
    return a.numa_node == b.numa_node && a.package == b.package ? Distance::numa_node : Distance::system;
  if (shared == 1) return Distance::host_bridge;
  // A switch shows as one bridge upstream and one for each port downstream.
  return a.bridges.end() - only_a <= 1 && b.bridges.end() - only_b <= 1 ? Distance::one_switch
                                                                        : Distance::several_switches;
}

const PciDevice* device_at(const Host& host, const std::string& address) {
  if (address.empty()) return nullptr;
  return first_device(host, [&](const PciDevice& device) { return device.address.starts_with(address); });
}

const PciDevice* device_of(const Host& host, const RdmaPort& port) {
  return port.pci_address.empty() ? device_of_netdev(host, port.netdev) : device_at(host, port.pci_address);
}

const PciDevice* device_of_netdev(const Host& host, const std::string& netdev) {
  return first_device(host, [&](const PciDevice& device) { return has(device.netdevs, netdev); });
}

DeviceList devices_of_kind(const Host& host, DeviceKind kind) {
  DeviceList devices;
  for (const PciDevice& device : host.devices) {
    if (device.kind == kind) devices.push_back(&device);
  }
  return devices;
}

predict::PortList nearest_ports(const Host& host, const PciDevice& gpu, const predict::PortList& ports) {
  std::map<std::pair<Distance, double>, predict::PortList> by_merit;
  for (const RdmaPort* port : ports) {
    if (const PciDevice* nic = device_of(host, *port))
      by_merit[{distance_between(gpu, *nic), -port->rate_Gbps.value_or(0)}].push_back(port);
  }
  return by_merit.empty() ? predict::PortList() : by_merit.begin()->second;
}

const PciLink* degraded_link(const PciDevice& device) {
  for (const PciLink& link : device.links) {
    const bool slow = device.kind == DeviceKind::nic && link.speed_GTps < link.full_speed_GTps;
    if (slow || link.lanes < link.full_lanes) return &link;
  }
  return nullptr;
}

std::string describe_pci_link(const PciLink& link) {
  return fmt::format("the PCIe link at {} runs x{} at {:g} GT/s, and can do x{} at {:g} GT/s", link.address,
                     link.lanes, link.speed_GTps, link.full_lanes, link.full_speed_GTps);
}

std::optional<double> pcie_rate_Gbps(const PciDevice& device) {
  constexpr double payload_share = 0.85;  // after the encoding and the packets' headers
  std::optional<double> least;
  for (const PciLink& link : device.links) {
    const double rate = payload_share * link.full_speed_GTps * link.full_lanes;
    least = std::min(least.value_or(rate), rate);
  }
  return least;
}

}  // namespace ncclbench::analysis
