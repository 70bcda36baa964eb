#pragma once

#include <string>
#include <vector>

#include "results/predict/rdma.hpp"

namespace ncclbench::analysis {

/// What lies between two PCI devices, in nvidia-smi's terms, from the nearest up.
enum class Distance { one_switch, several_switches, host_bridge, numa_node, system };

constexpr std::array<std::string_view, 5> names_of(Distance /*tag*/) {
  return {"PIX", "PXB", "PHB", "NODE", "SYS"};
}

Distance distance_between(const PciDevice& a, const PciDevice& b);

using DeviceList = std::vector<const PciDevice*>;

/// Null where the topology does not have it. A log may give an address without its function.
const PciDevice* device_at(const Host& host, const std::string& address);
const PciDevice* device_of(const Host& host, const RdmaPort& port);
const PciDevice* device_of_netdev(const Host& host, const std::string& netdev);

DeviceList devices_of_kind(const Host& host, DeviceKind kind);

/// Those of the ports that are nearest to the GPU, and of those the fastest. None where their places are
/// unknown.
predict::PortList nearest_ports(const Host& host, const PciDevice& gpu, const predict::PortList& ports);

/// The first link above a device that has trained below what both its ends can do, or null. An idle GPU
/// lowers its speed, so there only the lanes count.
const PciLink* degraded_link(const PciDevice& device);

/// Its address, how it runs and what it can do.
std::string describe_pci_link(const PciLink& link);

/// The payload that a device's PCIe links carry when they are healthy.
std::optional<double> pcie_rate_Gbps(const PciDevice& device);

}  // namespace ncclbench::analysis
