#include <fmt/format.h>
#include <fmt/ranges.h>

#include "results/analysis/rails.hpp"
#include "results/analysis/states.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

std::string port_down_fix(const std::string& host) {
  return fmt::format(
      "ssh {} ibstat: for Polling or Disabled, check the cable and the switch; for Initializing, check the "
      "subnet manager. dmesg -T | grep -i 'link down' shows a flap",
      host);
}

Findings check_port_down(const analysis::ReportIndex& report_index) {
  // MPI's message about its own ports is no evidence against a host whose NCCL has one, or against a TCP
  // connection.
  analysis::Events events = report_index.events(ids::rdma_port_down);
  std::erase_if(events, [&](const Event* event) {
    const auto& processes = report_index.processes_on(event->host);
    const bool has_port = std::any_of(processes.begin(), processes.end(), [](const Process* process) {
      return process->nccl && is_rdma_network(process->nccl->network);
    });
    return analysis::mentions(*event, {"no active ports"}) &&
           (has_port || !report_index.events(logged::connect_failed).empty());
  });
  std::vector<std::string> adapters;
  for (const Event* event : events) {
    if (event->details.contains("adapter")) adapters.push_back(event->details.at("adapter"));
  }
  adapters = sorted_unique(std::move(adapters));
  Findings findings =
      from_events(report_index, events,
                  adapters.empty() ? "an RDMA port is down"
                                   : fmt::format("{} down ({})",
                                                 adapters.size() == 1 ? "an RDMA port is" : "RDMA ports are",
                                                 fmt::join(adapters, ", ")),
                  port_down_fix(analysis::host_word(events)));
  for (Finding& finding : findings) finding.interfaces = adapters;
  return findings;
}

/// How the port would serve the job's GPUs, against the ports that work: better, as well, or worse.
std::strong_ordering nearness_of_port(const analysis::ReportIndex& report_index, const Host& host,
                                      const RdmaPort& port, const predict::PortList& usable) {
  const PciDevice* nic = analysis::device_of(host, port);
  std::optional<std::strong_ordering> best;
  for (const PciDevice* gpu : analysis::gpus_in_use(report_index, host)) {
    const predict::PortList nearest = analysis::nearest_ports(host, *gpu, usable);
    if (nic == nullptr || nearest.empty()) continue;
    const auto order = analysis::distance_between(*gpu, *nic) <=>
                       analysis::distance_between(*gpu, *analysis::device_of(host, *nearest.front()));
    if (!best || std::is_lt(order) || std::is_gt(*best)) best = order;
  }
  return best.value_or(std::strong_ordering::equal);
}

/// Why a port that is not active should be, or an empty string for a spare one.
std::string need_for_port(const analysis::ReportIndex& report_index, const Host& host, const RdmaPort& port,
                          std::size_t other_users, bool has_fewer_rails) {
  const predict::RdmaChoice choice = analysis::rdma_choice(report_index, host);
  // A job that has only some of a host's GPUs needs only their rails.
  const std::strong_ordering nearness = nearness_of_port(report_index, host, port, choice.usable());
  if (!has(choice.admitted, &port) || std::is_gt(nearness)) return "";
  if (has(choice.named, &port)) return choice.variable + " names it";
  // Hosts may be cabled differently and still have the same bandwidth.
  if (other_users > 0 && 2 * other_users >= report_index.report.hosts.size() - 1 &&
      (has_fewer_rails || std::is_lt(nearness)))
    return fmt::format("it is a rail on {}", count_of(other_users, "other host"));
  if (!analysis::active_ports(host).empty()) return "";
  if (port.state != "DOWN") return "it has a link, but no subnet manager has set it up";
  if (choice.insists) return "the settings ask for RDMA, and no port is active";
  const Interface* interface = find_interface(host, port.netdev);
  const bool set_up = interface != nullptr && !interface->addresses.empty() && !port.is_roce();
  return set_up || (port.is_roce() && port.pci_address.empty())
             ? "it is set up for use, and no port is active"
             : "";
}

Findings check_port_states(const analysis::ReportIndex& report_index) {
  if (report_index.report.backend.empty()) return {};
  const bool matters = analysis::network_matters(report_index);
  const bool failed = analysis::stage_of(report_index.report) == analysis::Stage::failed;
  std::map<std::string, std::size_t> users = analysis::hosts_per_rail(report_index);
  std::size_t most_rails = 0;
  for (const Host& host : report_index.report.hosts)
    most_rails = std::max(most_rails, analysis::rails_of(report_index, host).size());
  Finding finding;
  for (const Host& host : report_index.report.hosts) {
    const predict::PortList rails = analysis::rails_of(report_index, host);
    for (const RdmaPort& port : host.rdma_ports) {
      const bool dropped =
          port.use && (port.use->last_state != port.state || port.use->errors.contains("link_downed"));
      if (matters && dropped && has(rails, &port)) {
        add_culprit_port(finding, host, port, Grade::observed,
                         "it went down during the run, and is now " + port.use->last_state);
        if (failed) finding.severity = Severity::error;
      }
      if (!matters || port.is_active()) continue;
      const std::string need =
          need_for_port(report_index, host, port, users[port.name], rails.size() < most_rails);
      if (need.empty()) continue;
      add_culprit_port(finding, host, port, Grade::observed,
                       fmt::format("{} ({}); {}", port.state, port.physical_state, need));
      if (failed && rails.empty()) finding.severity = Severity::error;
    }
  }
  if (finding.hosts.empty()) return {};
  if (!report_index.events(ids::rdma_port_down).empty()) finding.severity = Severity::error;
  const std::vector<std::string> ports = sorted_unique(finding.interfaces);
  finding.summary = fmt::format("{} {} down{}", fmt::join(ports, ", "), ports.size() == 1 ? "is" : "are",
                                on_hosts(finding.hosts));
  finding.fix = port_down_fix(shell_word(finding.hosts.front()));
  return {finding};
}

}  // namespace

Rule rdma_port_down() {
  return {.id = ids::rdma_port_down,
          .title = "An RDMA port is down",
          .explanation =
              "An adapter's port is not active, or went down during the job: a cable, a transceiver, a "
              "switch port, or no subnet manager. NCCL skips such a port with no warning, so the host uses a "
              "different network from the rest. A spare port that is down does no harm: a port counts where "
              "a setting names it, where most other hosts use their port of that name, or where it is set up "
              "and the host has no other.",
          .check = check_port_states,
          .consequences = {ids::nic_mismatch, ids::rdma_fallback_to_tcp, ids::rdma_mixed_link_layer,
                           ids::rdma_gid, ids::run_hang, ids::run_error, ids::rdma_retry_exceeded,
                           ids::rdma_idle_rail, ids::nic_far, ids::rdma_gpudirect, ids::perf_below_expected},
          .check_events = check_port_down,
          .blames_host = true};
}

}  // namespace ncclbench::diagnose::rules
