#include "results/analysis/rails.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "results/analysis/states.hpp"
#include "results/analysis/usage.hpp"
#include "results/common/text.hpp"
#include "results/common/units.hpp"

namespace ncclbench::analysis {
namespace {

predict::PortList like_the_fastest(predict::PortList ports) {
  if (ports.empty()) return ports;
  const RdmaPort& fastest = **std::ranges::max_element(ports, {}, &RdmaPort::rate_Gbps);
  std::erase_if(ports, [&](const RdmaPort* port) {
    return port->link_layer != fastest.link_layer || port->board != fastest.board;
  });
  return ports;
}

bool moved_data(const RdmaPort& port) { return port.use && port.use->opened && bytes_on(port) > 0; }

}  // namespace

const RdmaPort* find_port(const Host& host, const std::string& name) {
  const auto found = std::ranges::find(host.rdma_ports, name, &RdmaPort::name);
  return found == host.rdma_ports.end() ? nullptr : &*found;
}

predict::PortList active_ports(const Host& host) {
  predict::PortList ports;
  for (const RdmaPort& port : host.rdma_ports) {
    if (port.is_active()) ports.push_back(&port);
  }
  return ports;
}

predict::RdmaChoice rdma_choice(const ReportIndex& report_index, const Host& host, const Process& process) {
  const bool in_mpi_init =
      process.state && process.state->contact == Contact::answered && process.state->phase == Phase::mpi_init;
  return report_index.report.uses_nccl() && !in_mpi_init ? predict::nccl_rdma_choice(host, process.settings)
                                                         : predict::mpi_rdma_choice(host, process);
}

predict::RdmaChoice rdma_choice(const ReportIndex& report_index, const Host& host) {
  const auto& processes = report_index.processes_on(host.name);
  return processes.empty() ? predict::RdmaChoice() : rdma_choice(report_index, host, *processes.front());
}

bool is_nic_loopback_test(const Report& report) {
  return report.hosts.size() == 1 && !report.processes.empty() &&
         std::ranges::all_of(report.processes, [](const Process& process) {
           return value_of(process.settings, "NCCL_P2P_DISABLE") == "1" &&
                  value_of(process.settings, "NCCL_SHM_DISABLE") == "1";
         });
}

bool network_matters(const ReportIndex& report_index) {
  const Report& report = report_index.report;
  if (report.hosts.size() != 1 || report.is_from_doctor()) return !report.hosts.empty();
  const Host& host = report.hosts.front();
  if (report.processes.size() < 2) return false;
  // Until MPI is up, a process knows only its own host.
  const bool others_unknown = std::ranges::any_of(report.processes, &std::string::empty, &Process::host);
  return others_unknown || went_over_tcp(report_index, host) || !rails_used(report_index, host).empty() ||
         (stage_of(report) == Stage::failed && report.uses_mpi() && rdma_choice(report_index, host).insists);
}

DeviceList gpus_in_use(const ReportIndex& report_index, const Host& host) {
  const Report& report = report_index.report;
  if (report.is_from_doctor() && report.processes.size() == 1 && report.uses_nccl())
    return devices_of_kind(host, DeviceKind::gpu);
  DeviceList gpus;
  for (const Process* process : report_index.processes_on(host.name)) {
    for (const Gpu& gpu : process->gpus) {
      if (const PciDevice* device = device_at(host, gpu.pci_address)) gpus.push_back(device);
    }
  }
  return sorted_unique(std::move(gpus));
}

predict::PortList fitting_ports(const ReportIndex& report_index, const Host& host,
                                const predict::PortList& candidates) {
  const predict::PortList like = like_the_fastest(candidates);
  predict::PortList on_switches;
  predict::PortList at_processors;
  for (const PciDevice* gpu : gpus_in_use(report_index, host)) {
    // An adapter on a GPU's own switch is there for that GPU, whatever its kind.
    for (const RdmaPort* port : nearest_ports(host, *gpu, candidates)) {
      if (distance_between(*gpu, *device_of(host, *port)) < Distance::host_bridge)
        on_switches.push_back(port);
    }
    for (const RdmaPort* port : nearest_ports(host, *gpu, like)) at_processors.push_back(port);
  }
  // A GPU that has lost its rail goes through its neighbors' and not through the adapter for storage.
  return sorted_unique(!on_switches.empty() ? on_switches : !at_processors.empty() ? at_processors : like);
}

predict::PortList due_rails(const ReportIndex& report_index, const Host& host) {
  predict::PortList usable;
  for (const Process* process : report_index.processes_on(host.name)) {
    for (const RdmaPort* port : rdma_choice(report_index, host, *process).usable()) usable.push_back(port);
  }
  return fitting_ports(report_index, host, sorted_unique(std::move(usable)));
}

bool lacks_rdma_counters(const ReportIndex& report_index, const Host& host) {
  return std::ranges::any_of(due_rails(report_index, host),
                             [](const RdmaPort* port) { return port->use && !port->use->sent_bytes; });
}

bool has_slingshot(const Host& host) {
  return !host.cxi_devices.empty() || std::ranges::any_of(host.interfaces, [](const Interface& interface) {
    return interface.name.starts_with("hsn") && parse_number<int>(interface.name.substr(3)).has_value();
  });
}

std::uint64_t bytes_on(const RdmaPort& port) {
  return port.use ? port.use->sent_bytes.value_or(0) + port.use->received_bytes.value_or(0) : 0;
}

predict::PortList rails_used(const ReportIndex& report_index, const Host& host) {
  predict::PortList ports;
  std::uint64_t payload = 0;
  bool off_rdma = false;
  for (const Process* process : report_index.processes_on(host.name)) {
    payload += process->payload_bytes.value_or(0);
    if (!process->nccl || process->nccl->transports.empty()) continue;
    for (const std::string& name : process->nccl->devices_used) {
      if (const RdmaPort* port = find_port(host, name)) ports.push_back(port);
    }
    off_rdma |= (has(process->nccl->transports, "NET") && !is_rdma_network(process->nccl->network)) ||
                process->nccl->network == "Socket" || process->nccl->nodes == 1;
  }
  if (!ports.empty() || off_rdma || payload == 0) return sorted_unique(std::move(ports));

  std::uint64_t busiest = 0;
  for (const RdmaPort& port : host.rdma_ports)
    busiest = std::max(busiest, moved_data(port) ? bytes_on(port) : 0);
  // With eight ranks a host, only an eighth of a ring's bytes leave it, and fewer of a tree's.
  for (const RdmaPort& port : host.rdma_ports) {
    if (moved_data(port) && busiest > payload / 100 && bytes_on(port) > busiest / 50) ports.push_back(&port);
  }
  return ports;
}

predict::PortList rails_of(const ReportIndex& report_index, const Host& host) {
  if (host.rdma_ports.empty()) return {};
  const predict::PortList used =
      report_index.report.is_from_accept() ? predict::PortList() : rails_used(report_index, host);
  return !used.empty() || went_over_tcp(report_index, host) ? used : due_rails(report_index, host);
}

bool went_over_tcp(const ReportIndex& report_index, const Host& host) {
  std::uint64_t payload = 0;
  std::uint64_t sent = 0;
  for (const Process* process : report_index.processes_on(host.name)) {
    if (process->nccl && has(process->nccl->transports, "NET"))
      return !is_rdma_network(process->nccl->network);
    payload += process->payload_bytes.value_or(0);
    for (const Connection& connection : process->connections) {
      if (connection.interface != "lo" || !report_index.spans_hosts()) sent += connection.sent_bytes;
    }
  }
  // Somebody else's job may have groups on Gloo beside those on NCCL.
  if (report_index.report.is_from_inspect())
    return !report_index.report.uses_gloo() && payload > MiB && tcp_carried_data(report_index);
  const std::uint64_t handshakes = report_index.report.uses_nccl() ? 16 * MiB : 0;
  return payload > 0 && sent > payload / 100 + handshakes;
}

Severity severity_of_rdma_fault(const ReportIndex& report_index, const Host& host) {
  const bool fell_back =
      stage_of(report_index.report) == Stage::finished && went_over_tcp(report_index, host);
  return fell_back ? Severity::warning : severity_of_hazard(report_index.report);
}

std::map<std::string, std::size_t> hosts_per_rail(const ReportIndex& report_index) {
  std::map<std::string, std::size_t> counts;
  for (const Host& host : report_index.report.hosts) {
    for (const RdmaPort* port : rails_of(report_index, host)) ++counts[port->name];
  }
  return counts;
}

std::string describe_port(const RdmaPort& port) {
  return port.pci_address.empty() ? port.name : fmt::format("{} ({})", port.name, port.pci_address);
}

std::string describe_increase(const Counters& counters) {
  std::vector<std::string> parts;
  for (const auto& [counter, increase] : counters)
    parts.push_back(fmt::format("{} {}by {}", counter, parts.empty() ? "rose " : "", increase));
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::vector<std::string> defects_of(const GpuHealth& gpu) {
  std::vector<std::string> defects = gpu.slowdowns;
  if (!gpu.fault.empty()) defects.push_back(gpu.fault);
  if (!gpu.new_errors.empty()) defects.push_back(describe_increase(gpu.new_errors));
  return defects;
}

bool has_nvlink(const Process& process) {
  return std::ranges::any_of(process.gpu_health, [](const GpuHealth& gpu) { return gpu.nvlinks > 0; });
}

Counters link_errors(const RdmaPort& port) {
  Counters errors = port.use ? port.use->errors : Counters();
  std::erase_if(errors, [&](const auto& counter) { return !has(cable_counters, counter.first); });
  return errors;
}

bool has_many_errors(const Counters& errors) {
  constexpr std::uint64_t within_bit_error_rate = 10;
  return std::ranges::any_of(errors, [](const auto& counter) {
    return counter.first == "link_error_recovery" || counter.first == "link_downed" ||
           counter.second > within_bit_error_rate;
  });
}

}  // namespace ncclbench::analysis
