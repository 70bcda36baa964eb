#include "harness/inspect/rank_traffic.hpp"

#include "harness/inventory/interfaces.hpp"
#include "harness/monitor/tcp_counters.hpp"
#include "results/analysis/networks.hpp"
#include "results/common/files.hpp"
#include "results/common/text.hpp"
#include "results/common/units.hpp"

namespace ncclbench::inspect {
namespace {

/// NCCL's RAS sends about 100 bytes a second on its sockets, also in a job that hangs, and a program on MPI
/// may have heartbeats of its own.
constexpr double most_keep_alive_bytes_per_s = 512;

/// NCCL and Gloo listen on ports that the kernel chooses, and Open MPI from 1024 up.
int lowest_port_of_ranks(const RankProcess& process) {
  constexpr int usual = 32768;
  const std::vector<std::string> range =
      split(read_file("/proc/sys/net/ipv4/ip_local_port_range").value_or(""), " \t\n");
  if (process.has_mpi && !process.has_torch) return 1024;
  return std::min(usual, range.empty() ? usual : parse_number<int>(range.front()).value_or(usual));
}

std::string interface_holding(const Host& host, const std::string& address) {
  for (const Interface& interface : host.interfaces) {
    if (std::ranges::find(interface.addresses, address, &InterfaceAddress::address) !=
        interface.addresses.end())
      return interface.name;
  }
  return "";
}

}  // namespace

RankTraffic traffic_between(const TcpSockets& before, const TcpSockets& after, double seconds,
                            const RankProcess& process, const Host& host) {
  const int lowest_port = lowest_port_of_ranks(process);
  const std::optional<int> store_port = process.number_in("MASTER_PORT");
  // Only Gloo has no other way to its peers. For the rest, a quiet socket may never have carried their data.
  const bool is_on_gloo = process.has_torch && !process.has_gpu();
  const double least_bytes =
      is_on_gloo && process.nccl_library.empty() ? 0 : most_keep_alive_bytes_per_s * seconds;
  RankTraffic traffic;
  for (const std::uint64_t inode : process.sockets) {
    const auto found = after.find(inode);
    if (found == after.end() || found->second.local_port == store_port ||
        found->second.peer_port == store_port)
      continue;
    const TcpSocket& socket = found->second;
    Connection total = socket.connection;
    const std::string holder = interface_holding(host, total.local_address);
    if (socket.listens && socket.local_port >= lowest_port && !holder.empty() && holder != "lo")
      traffic.listens_on.push_back(holder);
    if (socket.listens || std::min(socket.local_port, socket.peer_port) < lowest_port) continue;

    total.interface = inventory::interface_of_socket(total.local_address, total.peer_address);
    const Connection start = before.contains(inode) ? before.at(inode).connection : Connection();
    const std::uint64_t moved =
        monitor::delivered(total) - std::min(monitor::delivered(total), monitor::delivered(start));
    traffic.has_moved |= static_cast<double>(moved) > least_bytes && (is_on_gloo || total.interface != "lo");
    const bool carries_data = is_on_gloo || analysis::is_stuck(total) ||
                              (total.interface != "lo" && monitor::delivered(total) > MiB);
    if (carries_data) traffic.idle_s = std::min(traffic.idle_s.value_or(socket.idle_s), socket.idle_s);
    traffic.in_window.push_back(monitor::growth_between(start, total));
    traffic.in_total.push_back(std::move(total));
  }
  if (traffic.idle_s) traffic.idle_s = std::max(*traffic.idle_s, seconds);
  traffic.in_window = monitor::summed_by_peer(traffic.in_window);
  traffic.in_total = monitor::summed_by_peer(traffic.in_total);
  traffic.listens_on = sorted_unique(std::move(traffic.listens_on));
  return traffic;
}

}  // namespace ncclbench::inspect
