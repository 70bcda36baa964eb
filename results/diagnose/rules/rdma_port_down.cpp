#include <fmt/format.h>

#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::rules {
namespace {

Findings check_port_down(const Cluster& cluster) {
  // MPI's word on its own ports says nothing against a host whose NCCL has one, or against a TCP connection.
  Events events = cluster.events("rdma.port-down");
  std::erase_if(events, [&](const Event* event) {
    const auto& processes = cluster.processes_on(event->host);
    const bool has_port = std::any_of(processes.begin(), processes.end(), [](const Process* process) {
      return process->nccl && process->nccl->network.starts_with("IB");
    });
    return mentions(*event, {"no active ports"}) &&
           (has_port || !cluster.events(logged::connect_failed).empty());
  });
  return from_events(cluster, events, "an RDMA port is down",
                     fmt::format("ssh {} ibstat: Polling or Disabled is the cable or the switch, and "
                                 "Initializing the subnet manager. "
                                 "dmesg -T | grep -i 'link down' shows a flap",
                                 host_word(events)));
}

}  // namespace

Rule rdma_port_down() {
  return {.id = "rdma.port-down",
          .title = "An RDMA port is down",
          .explanation =
              "An adapter's port is not active, or went down during the job: a cable, a transceiver, a "
              "switch port, or no subnet manager. NCCL passes over such a port in silence, so that the "
              "host takes another network than the rest. A spare port that is down does no harm.",
          .consequences = {"nic.mismatch", "rdma.fallback-to-tcp", "rdma.mixed-link-layer", "rdma.gid"},
          .check_events = check_port_down};
}

}  // namespace ncclbench::rules
