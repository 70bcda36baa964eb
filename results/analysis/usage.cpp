#include "results/analysis/usage.hpp"

#include <algorithm>

#include "results/analysis/networks.hpp"
#include "results/analysis/rails.hpp"

namespace ncclbench::analysis {
namespace {

bool leaves_host(const Connection& connection) { return connection.interface != "lo"; }

bool offers_rdma(const Host& host) {
  return has_slingshot(host) ||
         std::any_of(host.interfaces.begin(), host.interfaces.end(),
                     [](const Interface& interface) { return interface.kind == InterfaceKind::ipoib; });
}

/// Of its candidates, NCCL's Socket transport prefers those that claim the highest speed.
std::vector<std::string> nominally_fastest(const Host& host, std::vector<std::string> names) {
  constexpr int nccl_default_Mbps = 10'000;
  const auto speed = [&](const std::string& name) {
    const Interface* interface = find_interface(host, name);
    return interface != nullptr ? interface->speed_Mbps.value_or(nccl_default_Mbps) : nccl_default_Mbps;
  };
  int fastest = 0;
  for (const std::string& name : names) fastest = std::max(fastest, speed(name));
  std::erase_if(names, [&](const std::string& name) { return speed(name) < fastest; });
  return names;
}

std::vector<std::string> data_interfaces(const ReportIndex& report_index, const Host& host,
                                         const Process& process) {
  if (!expects_tcp(report_index, process)) return {};
  if (process.nccl && !process.nccl->devices_used.empty()) return process.nccl->devices_used;
  if (!process.predicted) return process.nccl ? process.nccl->devices : std::vector<std::string>();
  return report_index.report.uses_mpi() ? process.predicted->mpi_tcp
                                        : nominally_fastest(host, process.predicted->nccl_socket);
}

}  // namespace

bool expects_tcp(const ReportIndex& report_index, const Process& process) {
  if (process.nccl && !process.nccl->network.empty()) return process.nccl->network == "Socket";
  if (report_index.report.uses_mpi() && process.predicted && process.predicted->mpi_needs_tcp) return true;
  const Host* host = report_index.host(process.host);
  if (host != nullptr && !host->rdma_ports.empty())
    return rdma_choice(report_index, *host, process).usable().empty();
  return host != nullptr && !offers_rdma(*host);
}

std::set<std::string> selected_interfaces(const ReportIndex& report_index, const Host& host) {
  std::set<std::string> selected;
  for (const Process* process : report_index.processes_on(host.name)) {
    selected.insert(process->listens_on.begin(), process->listens_on.end());
    for (const std::string& name : data_interfaces(report_index, host, *process)) selected.insert(name);
    if (report_index.report.uses_mpi()) continue;
    const bool declared = process->nccl && !process->nccl->bootstrap_interface.empty();
    if (declared) selected.insert(process->nccl->bootstrap_interface);
    if (!declared && process->predicted) selected.insert(process->predicted->nccl_bootstrap);
  }
  selected.erase("");
  return selected;
}

NeededPaths::NeededPaths(const ReportIndex& report_index) {
  for (const Host& host : report_index.report.hosts)
    interfaces_[host.name] = selected_interfaces(report_index, host);
  for (const Process& process : report_index.report.processes) {
    for (const Connection& connection : process.connections) {
      if (!is_stuck(connection)) continue;
      interfaces_[process.host].insert(connection.interface);
      for (const Host* peer : report_index.hosts_at(connection.peer_address)) {
        if (const Interface* own = interface_toward(*peer, connection.peer_address))
          interfaces_[peer->name].insert(own->name);
      }
    }
  }
}

bool NeededPaths::contains(const ProbeResult& path) const {
  const auto needs = [&](const std::string& host, const std::string& interface) {
    const auto found = interfaces_.find(host);
    return found != interfaces_.end() && found->second.contains(interface);
  };
  return needs(path.from, path.interface) && needs(path.to, path.peer_interface);
}

bool tcp_carried_data(const ReportIndex& report_index) {
  std::uint64_t payload = 0;
  std::uint64_t sent = 0;
  for (const Process& process : report_index.report.processes) {
    if (process.nccl && is_rdma_network(process.nccl->network)) return false;
    payload += process.payload_bytes.value_or(0);
    for (const Connection& connection : process.connections)
      sent += leaves_host(connection) ? connection.sent_bytes : 0;
  }
  // With eight ranks a host, only an eighth of a ring's bytes leave it, and fewer of a tree's.
  return payload > 0 && sent > payload / (report_index.report.is_from_inspect() ? 2 : 100);
}

std::map<std::string, Carriers> carriers_by_host(const ReportIndex& report_index) {
  const bool ran = !report_index.report.results.empty() || report_index.report.is_from_inspect();
  std::map<std::string, Carriers> carriers;
  if (ran && !tcp_carried_data(report_index)) return carriers;
  for (const Host& host : report_index.report.hosts) {
    Carriers& own = carriers[host.name];
    own.grade = ran ? Grade::observed : Grade::predicted;
    std::uint64_t total = 0;
    for (const Process* process : report_index.processes_on(host.name)) {
      for (const Connection& connection : process->connections) {
        if (!ran || !leaves_host(connection)) continue;
        own.bytes[connection.interface] += connection.sent_bytes;
        total += connection.sent_bytes;
      }
      if (ran) continue;
      for (const std::string& name : data_interfaces(report_index, host, *process)) own.bytes[name] = 0;
    }
    // What is left below a fiftieth is NCCL's bootstrap. A slow interface in a stripe takes more, however
    // slow.
    std::erase_if(own.bytes, [&](const auto& entry) { return ran && entry.second <= total / 50; });
  }
  return carriers;
}

}  // namespace ncclbench::analysis
