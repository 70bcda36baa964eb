#pragma once

// A made-up, healthy cluster of eight-GPU hosts, with all that looks odd on a real one.

#include <fmt/format.h>

#include "results/common/units.hpp"
#include "results/model/report.hpp"

namespace ncclbench::diagnose {

inline constexpr int gpus_per_h100_host = 8;

/// mlx5_0 to mlx5_7 are the rails, each on its GPU's switch. Then come two for storage, the management bond
/// and an uncabled port.
inline Host h100_host(int number) {
  const std::string name = fmt::format("n{}", number);
  const std::string address = fmt::format("10.1.0.{}", number);
  Host host{
      .name = name,
      .node = name,
      .hostname = name,
      .machine = name,
      .shm = Filesystem{GiB, GiB},
      .interfaces = {{.name = "lo", .kind = InterfaceKind::loopback, .addresses = {{"127.0.0.1", 8}}},
                     {.name = "bond0",
                      .kind = InterfaceKind::bond,
                      .addresses = {{address, 16}},
                      .speed_Mbps = 200'000},
                     {.name = "usb0", .kind = InterfaceKind::physical, .addresses = {{"169.254.3.1", 24}}}},
      .peermem = false,
      .dmabuf = true,
      .numa_nodes = {{0, 0, {0, 1, 2, 3, 4, 5, 6, 7}}, {1, 1, {8, 9, 10, 11, 12, 13, 14, 15}}}};
  const auto add_device = [&](DeviceKind kind, int slot, int socket, bool on_switch) -> PciDevice& {
    const int bus = 16 * slot + (kind == DeviceKind::gpu ? 4 : 5);
    PciDevice device{.address = fmt::format("0000:{:02x}:00.0", bus),
                     .kind = kind,
                     .numa_node = socket,
                     .package = socket,
                     .bridges = {fmt::format("host{}", slot), fmt::format("root{}", slot)}};
    if (on_switch)
      device.bridges.insert(device.bridges.end(), {fmt::format("up{}", slot), fmt::format("down{}", bus)});
    device.links = {
        {device.address, kind == DeviceKind::gpu ? 2.5 : 32, 16, 32, 16}};  // an idle GPU slows its link
    return host.devices.emplace_back(device);
  };
  for (int slot = 0; slot < 12; ++slot) {
    const bool is_rail = slot < gpus_per_h100_host;
    const int socket = is_rail ? slot / 4 : slot % 2;
    if (is_rail) add_device(DeviceKind::gpu, slot, socket, true);
    const std::string adapter = slot == 10 ? "mlx5_bond_0" : fmt::format("mlx5_{}", slot);
    PciDevice& nic = add_device(DeviceKind::nic, slot, socket, is_rail);
    nic.adapters = {adapter};
    host.rdma_ports.push_back({.name = adapter,
                               .adapter = adapter,
                               .state = "ACTIVE",
                               .physical_state = "LinkUp",
                               .link_layer = "InfiniBand",
                               .rate_Gbps = slot == 9 ? 200 : 400,
                               .lanes = 4,
                               .firmware = "28.39",
                               .board = "CX7",
                               .pci_address = nic.address,
                               .use = PortUse{true, 0, 0}});
  }
  RdmaPort& bond = host.rdma_ports[10];
  std::tie(bond.link_layer, bond.rate_Gbps, bond.board, bond.netdev) =
      std::tuple("Ethernet", 100, "CX6", "bond0");
  bond.gids = {{0, "fe80::1", "IB/RoCE v1"},
               {1, "fe80::1", "RoCE v2"},
               {2, address, "IB/RoCE v1"},
               {3, address, "RoCE v2"}};
  bond.use = PortUse{true, 40'000'000, 40'000'000};  // MPI
  RdmaPort& spare = host.rdma_ports[11];
  std::tie(spare.state, spare.physical_state, spare.rate_Gbps) = std::tuple("DOWN", "Polling", std::nullopt);
  for (int rail = 0; rail < gpus_per_h100_host; ++rail)
    host.rdma_ports[rail].use = PortUse{
        true, 1000 * GiB, 1000 * GiB, false, {{"packet_seq_err", 3}}, {{"port_xmit_wait", 9'000'000}}};
  for (RdmaPort& port : host.rdma_ports) port.use->last_state = port.state;
  return host;
}

inline Process h100_process(const Host& host, int index) {
  const int local = index % gpus_per_h100_host;
  const std::string uuid = fmt::format("GPU-{}", index);
  const std::string& address = host.devices[2 * local].address;
  const std::string model = "NVIDIA H100 80GB HBM3";
  return {.index = index,
          .host = host.name,
          .options = {{"command", "run"}},
          .settings = {{"OMPI_MCA_pml", "ucx"}, {"UCX_NET_DEVICES", "mlx5_bond_0:1"}},
          .versions = {{"nccl", "2.28.9"}, {"mpi", "Open MPI v4.1.7"}},
          .cpus = {2 * local, 2 * local + 1},
          .memlock_bytes = ~std::uint64_t{0},
          .hostname = host.name,
          .shm_device = 25,
          .gpus = {{local, model, uuid, address, 80 * GiB, 90}},
          .visible_gpus = gpus_per_h100_host,
          .gpu_health = {{.uuid = uuid,
                          .name = model,
                          .pci_address = address,
                          .nvlinks = 18,
                          .errors = {{"uncorrectable ECC errors", 1}}}},
          .nccl = NcclUse{.network = "IBext_v8",
                          .bootstrap_interface = "bond0",
                          .devices_used = {fmt::format("mlx5_{}", local)},
                          .transports = {"P2P", "NET"},
                          .plugins = {"IBext_v8"},
                          .gpudirect = true,
                          .nvls = true},
          .payload_bytes = 1000 * GiB,
          .connections = {{.interface = "bond0", .state = "established", .sent_bytes = 300'000}}};
}

inline void set_busbw(Report& report, double GBps, const std::string& collective = "all_reduce",
                      std::uint64_t largest = 16 * GiB) {
  report.results.clear();
  for (const std::uint64_t bytes : {largest / 4, largest / 2, largest})
    report.results.push_back({.collective = collective,
                              .datatype = "float",
                              .op = "sum",
                              .bytes = bytes,
                              .time_us = 2e-3 * static_cast<double>(bytes) / GBps,
                              .busbw_GBps = GBps,
                              .wrong = 0});
}

/// After a sweep.
inline Report h100_cluster(int hosts) {
  Report report{
      .launcher = "mpiexec", .backend = "nccl", .buffers = "cuda", .rank_count = hosts * gpus_per_h100_host};
  for (int number = 1; number <= hosts; ++number) {
    const Host& host = report.hosts.emplace_back(h100_host(number));
    for (int local = 0; local < gpus_per_h100_host; ++local) {
      const int index = static_cast<int>(report.processes.size());
      report.processes.push_back(h100_process(host, index));
      report.ranks.push_back({.rank = index, .host = host.name, .process = index, .gpu = 0});
    }
  }
  set_busbw(report, 330);
  return report;
}

}  // namespace ncclbench::diagnose
