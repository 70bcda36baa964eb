#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "results/common/names.hpp"
#include "results/model/hardware.hpp"

namespace ncclbench {

enum class InterfaceKind { other, loopback, physical, ipoib, bond, vlan, macvlan, bridge, veth, tunnel };

constexpr std::array<std::string_view, 10> names_of(InterfaceKind /*tag*/) {
  return {"other", "loopback", "physical", "ipoib", "bond", "vlan", "macvlan", "bridge", "veth", "tunnel"};
}

struct InterfaceAddress {
  std::string address;  // IPv4 or IPv6, without a scope
  std::optional<int> prefix_length;
  std::string alias;  // such as eth0:1
};

struct Interface {
  std::string name;
  InterfaceKind kind = InterfaceKind::other;
  bool up = true;       // enabled
  bool running = true;  // and with a carrier
  std::vector<InterfaceAddress> addresses;
  std::optional<int> mtu;
  std::optional<int> speed_Mbps;  // nominal: virtual devices claim what they like
  std::string master;             // the bridge or bond that it is a port of
  std::string uplink;             // of a bridge: the port that leads off the host; a veth does not count
};

struct Container {
  std::string runtime;  // docker, podman, kubernetes, enroot, apptainer, ...
  std::string network;  // host, bridge, macvlan, user-mode or none
  std::string pod;
};

struct Filesystem {
  std::uint64_t size_bytes = 0;
  std::uint64_t free_bytes = 0;
};

/// One network stack: a machine, or a container that has a network of its own.
struct Host {
  std::string name;      // unique in a report: the node, with more added where containers share one
  std::string node;      // the physical node where that is known, or else the host name
  std::string hostname;  // what the processes themselves see
  std::string machine;   // the same for hosts that share a kernel
  std::string kernel;
  std::optional<Container> container;
  std::optional<int> cpu_count;
  std::optional<double> load_average;
  std::optional<Filesystem> shm;
  std::optional<Filesystem> tmp;
  std::vector<Interface> interfaces;  // in the kernel's order
  std::vector<RdmaPort> rdma_ports;
  std::optional<bool> peermem;  // either lets an adapter reach GPU memory
  std::optional<bool> dmabuf;
  std::vector<NumaNode> numa_nodes;
  std::vector<PciDevice> devices;        // GPUs and NICs, by address
  std::vector<std::string> cxi_devices;  // Slingshot NICs
  std::string leaf;                      // its switch, as Slurm tells each task
};

const Interface* find_interface(const Host& host, std::string_view name);

}  // namespace ncclbench
