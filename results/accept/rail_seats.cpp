#include "results/accept/rail_seats.hpp"

#include "results/diagnose/rails.hpp"
#include "results/support/text.hpp"

namespace ncclbench {
namespace {

std::vector<RailSeat> seats_on(const Cluster& cluster, const Host& host) {
  PortList rails = cluster.report.backend == "nccl" ? due_rails(cluster, host) : PortList();
  std::erase_if(rails, [](const RdmaPort* port) { return port->is_efa(); });  // its plug-in has no such list
  const auto& processes = cluster.processes_on(host.name);
  const auto near = [&](const Process& process) {
    const PciDevice* gpu = process.gpus.empty() ? nullptr : device_at(host, process.gpus.front().pci_address);
    const PortList nearest = gpu != nullptr ? nearest_ports(host, *gpu, rails) : PortList();
    return nearest.empty() ? rails : nearest;
  };

  std::vector<RailSeat> seats;
  std::map<const RdmaPort*, int> uses;
  const auto seat = [&](const Process& process, const RdmaPort* port) {
    ++uses[port];
    seats.push_back({process.index, port != nullptr ? port->name : ""});
  };
  const auto least_used = [&](const PortList& ports) -> const RdmaPort* {
    return ports.empty()
               ? nullptr
               : *std::ranges::min_element(ports, {}, [&](const RdmaPort* port) { return uses[port]; });
  };
  for (const Process* process : processes) seat(*process, least_used(near(*process)));
  for (std::size_t turn = 0; turn < rails.size(); ++turn) {
    for (const Process* process : processes) {
      if (const RdmaPort* port = least_used(near(*process)); uses[port] == 0) seat(*process, port);
    }
  }
  return seats;
}

}  // namespace

std::vector<RailMatch> match_rails(const Cluster& cluster, const std::string& from, const std::string& to) {
  const std::vector<RailSeat> ours = seats_on(cluster, *cluster.host(from));
  const std::vector<RailSeat> theirs = seats_on(cluster, *cluster.host(to));
  const bool on_processors = cluster.report.backend == "mpi" && cluster.report.buffers == "host";
  std::vector<RailMatch> matches;
  std::map<int, std::size_t> next_batch;
  for (std::size_t place = 0; place < (on_processors ? 1 : std::min(ours.size(), theirs.size())); ++place) {
    const RailSeat& own = ours[place];
    const auto namesake = std::ranges::find(theirs, own.adapter, &RailSeat::adapter);
    const RailSeat& other =
        theirs[place].adapter == own.adapter || namesake == theirs.end() ? theirs[place] : *namesake;
    const std::size_t batch = std::max(next_batch[own.process], next_batch[other.process]);
    next_batch[own.process] = next_batch[other.process] = batch + 1;
    matches.push_back({own, other, batch});
  }
  return matches;
}

}  // namespace ncclbench
