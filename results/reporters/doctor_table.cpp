#include "results/reporters/doctor_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "results/analysis/paths.hpp"
#include "results/analysis/report_index.hpp"
#include "results/common/ranges.hpp"
#include "results/common/text.hpp"
#include "results/common/units.hpp"
#include "results/reporters/hardware_table.hpp"

namespace ncclbench::reporters {
namespace {

constexpr std::size_t most_hosts_in_full = 16;

std::string interface_line(const Interface& interface, const Prediction& predicted) {
  std::vector<std::string> users;
  if (predicted.nccl_bootstrap == interface.name) users.emplace_back("NCCL bootstrap");
  if (has(predicted.nccl_socket, interface.name)) users.emplace_back("NCCL sockets");
  if (has(predicted.mpi_tcp, interface.name)) users.emplace_back("MPI");
  const InterfaceAddress& address = interface.addresses.front();
  const std::string speed = !interface.running     ? "down"
                            : interface.speed_Mbps ? format_rate(*interface.speed_Mbps / 1e3)
                                                   : "";
  const std::string line =
      fmt::format("{:<15} {:<8} {:<18} {:>5} {:>10}  {}", interface.name, name(interface.kind),
                  fmt::format("{}/{}", address.address, address.prefix_length.value_or(0)),
                  interface.mtu.value_or(0), speed, fmt::join(users, ", "));
  return fmt::format("  {}\n", printable(trim(line)));
}

std::string host_block(const analysis::ReportIndex& report_index, const Host& host, const Process& process) {
  std::vector<std::string> facts{count_of(static_cast<std::size_t>(host.cpu_count.value_or(0)), "CPU")};
  if (host.load_average) facts.push_back(fmt::format("load {:.1f}", *host.load_average));
  if (host.shm) facts.push_back("/dev/shm " + format_size(host.shm->size_bytes));
  if (const auto limit = process.memlock_bytes)
    facts.push_back("memlock " + (*limit >> 62 != 0 ? "unlimited" : format_size(*limit)));
  if (host.container)
    facts.push_back(fmt::format("{} with {} network", host.container->runtime, host.container->network));

  std::string text = fmt::format("\n{}\n  {:<15} {:<8} {:<18} {:>5} {:>10}  {}\n",
                                 printable(fmt::format("{}: {}", host.name, fmt::join(facts, ", "))),
                                 "interface", "kind", "address", "MTU", "nominal", "selected for");
  for (const Interface& interface : host.interfaces) {
    if (!interface.addresses.empty())
      text += interface_line(interface, process.predicted.value_or(Prediction{}));
  }
  return text + render_rdma_ports(host, process.predicted.value_or(Prediction{})) + render_gpu_to_nic(host) +
         render_placement(report_index, host);
}

/// What the probes to one host on one network found.
std::string reach_cell(const analysis::ProbeResults& paths) {
  double rate = 0;
  std::size_t reached = 0;
  for (const ProbeResult* path : paths) {
    if (path->passing_mtu) return fmt::format("MTU over {} lost", *path->passing_mtu);
    rate = std::max(rate, analysis::best_rate(*path));
    reached += path->reachable ? 1 : 0;
  }
  return reached == 0 ? "unreachable" : rate > 0 ? format_rate(rate) : "reachable";
}

std::string network_table(const Report& report) {
  std::map<std::string, std::map<std::string, analysis::ProbeResults>> by_network;
  for (const ProbeResult& path : report.paths) by_network[path.network][path.to].push_back(&path);
  if (by_network.empty()) return "";

  std::string text = fmt::format("\n{:<20} {:<15} {:<20} {}\n", "network", "interface", "to host", "probes");
  for (auto& [network, by_host] : by_network) {
    // A large job gets one line for the hosts that are as usual, and one each for the others.
    std::vector<std::string> usual_hosts;
    const double usual = analysis::usual_rates(report.paths)[network];
    const auto line = [&, name = network](const std::string& interface, const std::string& hosts,
                                          const std::string& cell) {
      text += printable(fmt::format("{:<20} {:<15} {:<20} {}", name, interface, hosts, cell)) + "\n";
    };
    for (const Host& host : report.hosts) {
      const analysis::ProbeResults& paths = by_host[host.name];
      const auto as_usual = [&](const ProbeResult* path) {
        return analysis::best_rate(*path) > 0.75 * usual;
      };
      if (report.hosts.size() > most_hosts_in_full && std::any_of(paths.begin(), paths.end(), as_usual)) {
        usual_hosts.push_back(host.name);
      } else if (!paths.empty()) {
        line(paths.front()->peer_interface, host.name, reach_cell(paths));
      }
    }
    if (!usual_hosts.empty())
      line(by_host[usual_hosts.front()].front()->peer_interface, format_hosts(usual_hosts),
           "about " + format_rate(usual));
  }
  return text;
}

}  // namespace

std::string render_set_up(const Report& report) {
  const analysis::ReportIndex report_index(report);
  std::string text;
  const std::size_t shown = report.hosts.size() > most_hosts_in_full ? 1 : report.hosts.size();
  for (std::size_t i = 0; i < shown; ++i) {
    const auto& processes = report_index.processes_on(report.hosts[i].name);
    if (!processes.empty()) text += host_block(report_index, report.hosts[i], *processes.front());
  }
  if (shown < report.hosts.size())
    text += fmt::format("\nThe report has the other {} hosts.\n", report.hosts.size() - shown);
  return text + network_table(report);
}

}  // namespace ncclbench::reporters
