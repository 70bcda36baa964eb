#pragma once

// How NCCL and Open MPI's UCX pick RDMA ports.

#include <string>
#include <vector>

#include "results/model/host.hpp"
#include "results/model/process.hpp"

namespace ncclbench::predict {

using PortList = std::vector<const RdmaPort*>;

/// What a library's settings make of a host's ports. The host must outlive it.
struct RdmaChoice {
  std::string variable;              // that lists the devices
  PortList admitted;                 // by that list, in whatever state
  PortList named;                    // of those, the ones that it spells out
  std::vector<std::string> unknown;  // its items that match nothing
  std::string veto;                  // the settings that turn RDMA off
  bool insists = false;              // the settings show that RDMA is meant

  PortList usable() const;
};

RdmaChoice nccl_rdma_choice(const Host& host, const Settings& settings);
RdmaChoice mpi_rdma_choice(const Host& host, const Process& process);

/// The index that NCCL takes on a RoCE port.
int nccl_gid_index(const RdmaPort& port, const Process& process);

/// The first RoCE v2 GID that a router would forward, IPv4 before IPv6, or null.
const Gid* routable_gid(const RdmaPort& port);

std::vector<std::string> port_names(const PortList& ports);

}  // namespace ncclbench::predict
