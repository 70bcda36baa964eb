#include <fmt/format.h>

#include <algorithm>

#include "results/analysis/rails.hpp"
#include "results/analysis/states.hpp"
#include "results/analysis/usage.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/fixes.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

/// The ports that NCCL names for the process or, before a run, may take.
predict::PortList ports_of_process(const analysis::ReportIndex& report_index, const Host& host,
                                   const Process& process) {
  if (analysis::stage_of(report_index.report) == analysis::Stage::forecast)
    return analysis::rdma_choice(report_index, host, process).usable();
  predict::PortList ports;
  for (const std::string& name : process.nccl ? process.nccl->devices_used : std::vector<std::string>()) {
    if (const RdmaPort* port = analysis::find_port(host, name)) ports.push_back(port);
  }
  return ports;
}

void blame_far_adapter(Finding& finding, const analysis::ReportIndex& report_index, const Host& host,
                       const Process& process, const PciDevice& gpu) {
  if (process.nccl && process.nccl->pxn == true) return;  // a nearer GPU drives the adapter
  const predict::PortList own =
      analysis::nearest_ports(host, gpu, ports_of_process(report_index, host, process));
  if (own.empty()) return;
  predict::PortList as_good = analysis::active_ports(host);
  std::erase_if(as_good, [&](const RdmaPort* port) {
    return port->link_layer != own.front()->link_layer || port->rate_Gbps < own.front()->rate_Gbps;
  });
  const predict::PortList best = analysis::nearest_ports(host, gpu, as_good);
  if (best.empty()) return;
  const analysis::Distance taken = analysis::distance_between(gpu, *analysis::device_of(host, *own.front()));
  const analysis::Distance least = analysis::distance_between(gpu, *analysis::device_of(host, *best.front()));
  const bool leaves_switch =
      least <= analysis::Distance::several_switches && taken > analysis::Distance::several_switches;
  // An adapter at the CPU that the settings leave out may be there for storage.
  const bool leaves_socket = taken == analysis::Distance::system && least < taken &&
                             best.front()->board == own.front()->board &&
                             gpu.package != analysis::device_of(host, *own.front())->package;
  if (!leaves_switch && !leaves_socket) return;
  add_culprit_process(finding, report_index, process);
  add_culprit_port(finding, host, *own.front(), process.nccl ? Grade::declared : Grade::predicted,
                   fmt::format("the GPU at {} reaches it over {}, and {} over {}", gpu.address, name(taken),
                               best.front()->name, name(least)));
}

/// Null unless the process is bound within one.
const NumaNode* numa_node_of_process(const Host& host, const Process& process) {
  for (const NumaNode& node : host.numa_nodes) {
    if (!process.cpus.empty() && std::ranges::includes(node.cpus, process.cpus)) return &node;
  }
  return nullptr;
}

analysis::DeviceList nics_in_use(const analysis::ReportIndex& report_index, const Host& host,
                                 const analysis::Carriers& carriers) {
  analysis::DeviceList nics;
  for (const RdmaPort* port : analysis::rails_of(report_index, host))
    nics.push_back(analysis::device_of(host, *port));
  for (const auto& [interface, bytes] : carriers.bytes)
    nics.push_back(analysis::device_of_netdev(host, interface));
  std::erase(nics, nullptr);
  return nics;
}

/// For ranks without GPUs. With ranks on every node, some are bound to be far from a single NIC.
void blame_far_binding(Finding& finding, const analysis::ReportIndex& report_index, const Host& host,
                       const analysis::DeviceList& nics) {
  if (nics.empty() || !nics.front()->numa_node) return;
  bool other_socket = true;
  for (const Process* process : report_index.processes_on(host.name)) {
    const NumaNode* node = numa_node_of_process(host, *process);
    if (node == nullptr || !process->gpus.empty() || std::ranges::any_of(nics, [&](const PciDevice* nic) {
          return nic->numa_node.value_or(node->index) == node->index;
        }))
      return;
    other_socket &= node->package != nics.front()->package;
  }
  const PciDevice& nic = *nics.front();
  const std::string title = !nic.adapters.empty()  ? nic.adapters.front()
                            : !nic.netdevs.empty() ? nic.netdevs.front()
                                                   : nic.address;
  const bool has_choice = std::ranges::any_of(
      analysis::devices_of_kind(host, DeviceKind::nic),
      [&](const PciDevice* other) { return other->package != nic.package && other->model == nic.model; });
  if (other_socket && has_choice) finding.severity = Severity::warning;
  for (const Process* process : report_index.processes_on(host.name))
    add_culprit_process(finding, report_index, *process);
  finding.interfaces.push_back(title);
  add_evidence(finding, Grade::observed,
               fmt::format("{} on {} is on NUMA node {}, and no rank is", title, host.name, *nic.numa_node));
  finding.fix = launch_on_numa_node(report_index.report, *nic.numa_node);
}

Findings check_far(const analysis::ReportIndex& report_index) {
  const bool matters = analysis::network_matters(report_index);
  std::map<std::string, analysis::Carriers> carriers = analysis::carriers_by_host(report_index);
  Finding adapters{.summary = "GPUs reach the network over a distant NIC"};
  Finding binding{.severity = Severity::info, .summary = "the ranks are bound far from their NIC"};
  Finding threads{
      .severity = Severity::info,
      .summary = "ranks are bound to a different CPU socket from their GPU",
      .fix = launch_without_cpu_binding(report_index.report) + "\nNCCL then keeps its threads near the GPU"};
  for (const Host& host : report_index.report.hosts) {
    if (host.devices.empty()) continue;
    for (const Process* process : report_index.processes_on(host.name)) {
      const NumaNode* node = numa_node_of_process(host, *process);
      for (const Gpu& own : process->gpus) {
        const PciDevice* gpu = analysis::device_at(host, own.pci_address);
        if (gpu != nullptr && matters) blame_far_adapter(adapters, report_index, host, *process, *gpu);
        if (gpu == nullptr || node == nullptr || !gpu->package || gpu->package == node->package) continue;
        add_culprit_process(threads, report_index, *process);
        add_evidence(threads, Grade::observed,
                     fmt::format("a rank of NUMA node {} has the GPU at {}", node->index, gpu->address));
      }
    }
    if (matters && report_index.report.processes.size() > 1)
      blame_far_binding(binding, report_index, host, nics_in_use(report_index, host, carriers[host.name]));
  }
  if (!adapters.hosts.empty()) adapters.fix = launch_on_rdma(report_index);
  Findings findings{adapters, binding, threads};
  std::erase_if(findings, [](const Finding& finding) { return finding.hosts.empty(); });
  for (Finding& finding : findings) finding.summary += on_hosts(finding.hosts);
  return findings;
}

}  // namespace

Rule nic_far() {
  return {.id = ids::nic_far,
          .title = "A rank is far from its NIC",
          .explanation =
              "A GPU's data goes through the CPU, or from one CPU socket to the other, although an equally "
              "fast NIC is nearer. Without GPUs: all of a host's ranks are bound to a different CPU socket "
              "from their NIC. Where there is no nearer NIC, or only a rank's own thread is far from its "
              "GPU, this is reported only as information.",
          .check = check_far,
          .consequences = {ids::rdma_gpudirect, ids::rdma_idle_rail, ids::perf_below_expected},
          .blames_host = true};
}

}  // namespace ncclbench::diagnose::rules
