#include <fmt/format.h>
#include <fmt/ranges.h>

#include "results/analysis/networks.hpp"
#include "results/analysis/states.hpp"
#include "results/analysis/symptoms.hpp"
#include "results/analysis/usage.hpp"
#include "results/common/address.hpp"
#include "results/common/ranges.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/fixes.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

/// Hosts of which no process could be reached, or that say that the link of a failed path is down.
std::vector<std::string> hosts_known_to_be_down(const analysis::ReportIndex& report_index,
                                                const analysis::ProbeResults& bad) {
  std::vector<std::string> hosts;
  for (const Process* process : analysis::processes_with(report_index.report, Contact::unreachable))
    hosts.push_back(process->host);
  for (const ProbeResult* path : bad) {
    for (const Process* process : report_index.processes_on(path->from)) {
      if (process->state && has(process->state->interfaces_down, path->interface))
        hosts.push_back(path->from);
    }
  }
  return sorted_unique(std::move(hosts));
}

/// Where nothing could be probed, a socket that never connects is the only evidence.
std::vector<ProbeResult> paths_of_stuck_sockets(const analysis::ReportIndex& report_index) {
  std::vector<ProbeResult> paths;
  if (!report_index.events(logged::connect_failed).empty()) return paths;  // those tell which end is at fault
  for (const Process& process : report_index.report.processes) {
    for (const Connection& connection : process.connections) {
      std::optional<ProbeResult> path = analysis::path_of(report_index, process, connection);
      if (!path || connection.state != "connecting") continue;
      const Host& peer = *report_index.hosts_at(path->address).front();
      if (analysis::is_inner_bridge(*find_interface(peer, path->peer_interface))) continue;
      path->failure = "no answer";
      paths.push_back(*path);
    }
  }
  return paths;
}

std::string link_advice(const Finding& finding) {
  return fmt::format("check the link, switch port and firewall{}: ip -s link show {}; nft list ruleset",
                     on_hosts(finding.hosts),
                     finding.interfaces.empty() ? "up" : shell_word(finding.interfaces.front()));
}

Finding describe_unreachable(const analysis::ReportIndex& report_index, Finding finding,
                             const analysis::ProbeResults& bad, const analysis::ProbeResults& good) {
  add_culprits_of_paths(finding, bad, good);
  std::map<std::string, std::vector<std::string>> callers;
  const auto add_caller = [&](const ProbeResult& path) {
    callers[fmt::format("{} at {} ({})", path.to, path.address, path.failure)].push_back(path.from);
  };
  for (const ProbeResult* path : bad) {
    if (has(finding.hosts, path->to)) add_caller(*path);
  }
  if (callers.empty() && !bad.empty()) add_caller(*bad.front());  // only the culprit's own probes failed
  if (callers.empty()) add_evidence(finding, Grade::observed, "no process there answers on any network");
  for (const auto& [target, hosts] : callers)
    add_evidence(finding, Grade::observed, fmt::format("{} cannot reach {}", format_hosts(hosts), target));

  const std::string interfaces = fmt::format("{}", fmt::join(finding.interfaces, ","));
  finding.summary = fmt::format("{} cannot be reached{}", format_hosts(finding.hosts),
                                interfaces.empty() ? "" : " over " + interfaces);
  if (finding.severity == Severity::info) finding.summary += ", which this job does not need";
  finding.fix = link_advice(finding);
  const NetworkChoice other = best_network(report_index);
  if (finding.severity == Severity::error && !other.empty() && !report_index.report.paths.empty()) {
    finding.fix += "\nor work around it: " + pin_to(report_index, other);
  }
  return finding;
}

/// Nothing is probed in somebody else's job, but its sockets and its links show where packets are lost.
Findings check_inspected_sockets(const analysis::ReportIndex& report_index) {
  const Report& report = report_index.report;
  if (!report.job_state || report.job_state->movement == Movement::moving) return {};
  Finding finding{.severity = Severity::error};
  std::vector<analysis::HostPair> unanswered;
  std::vector<std::string> used;
  for (const Process& process : report.processes) {
    const Host* host = report_index.host(process.host);
    for (const Connection& connection : process.connections) {
      const Interface* interface = host != nullptr ? find_interface(*host, connection.interface) : nullptr;
      if (interface != nullptr && !interface->running) {
        finding.hosts.push_back(host->name);
        finding.interfaces.push_back(interface->name);
        add_evidence(finding, Grade::observed,
                     fmt::format("{} on {} has no carrier", interface->name, host->name));
      } else if (analysis::is_stuck(connection)) {
        unanswered.push_back({process.host, analysis::host_called(report_index, connection.peer_address)});
        used.push_back(connection.interface);
      }
    }
  }
  const bool is_link_down = !finding.hosts.empty();
  if (!is_link_down && unanswered.empty()) return {};
  for (std::size_t place = 0; place < std::min<std::size_t>(unanswered.size(), 3); ++place)
    add_evidence(finding, Grade::observed,
                 fmt::format("what {} sends to {} over {} is not acknowledged", unanswered[place].from,
                             unanswered[place].to, used[place]));
  finding.hosts = sorted_unique(is_link_down ? finding.hosts : analysis::hosts_to_blame(unanswered, {}));
  finding.interfaces = sorted_unique(is_link_down ? finding.interfaces : used);
  const std::string interfaces = fmt::format("{}", fmt::join(finding.interfaces, ","));
  const bool is_one_end = is_link_down || finding.hosts.size() == 1;
  finding.summary = is_one_end
                        ? fmt::format("{} cannot be reached over {}", format_hosts(finding.hosts), interfaces)
                        : fmt::format("packets are lost between {} over {}, and either end may be at fault",
                                      format_hosts(finding.hosts), interfaces);
  if (is_one_end) add_ranks_of_hosts(finding, report);
  finding.fix = link_advice(finding);
  return {finding};
}

Findings check_unreachable(const analysis::ReportIndex& report_index) {
  const Report& report = report_index.report;
  if (report.is_from_inspect()) return check_inspected_sockets(report_index);
  const analysis::Stage stage = analysis::stage_of(report);
  const std::vector<ProbeResult> stuck_paths = report.paths.empty() && stage == analysis::Stage::failed
                                                   ? paths_of_stuck_sockets(report_index)
                                                   : std::vector<ProbeResult>();
  const analysis::NeededPaths needed(report_index);
  std::array<analysis::ProbeResults, 2> bad;  // by whether the job needs them
  std::array<analysis::ProbeResults, 2> good;
  for (const ProbeResult& path : report.paths.empty() ? stuck_paths : report.paths) {
    if (!path.reachable && analysis::is_named_for_containers(path.peer_interface))
      continue;  // see nic.virtual-bridge
    const bool matters =
        (stage == analysis::Stage::failed || stage == analysis::Stage::forecast) && needed.contains(path);
    (path.reachable ? good : bad)[matters ? 1 : 0].push_back(&path);
  }

  Findings findings;
  const std::vector<std::string> evident = hosts_known_to_be_down(report_index, bad[1]);
  if (!bad[1].empty() || !evident.empty()) {
    findings.push_back(
        describe_unreachable(report_index, {.severity = Severity::error, .hosts = evident}, bad[1], good[1]));
  } else if (!bad[0].empty()) {
    findings.push_back(describe_unreachable(report_index, {.severity = Severity::info}, bad[0], good[0]));
  }
  return findings;
}

Findings describe_failed_connections(const analysis::ReportIndex& report_index, const Event& symptom,
                                     const analysis::Events& failures) {
  const std::string address = analysis::detail_of(failures, "address");
  const std::string target = address.empty() ? "a peer" : analysis::host_called(report_index, address);
  Finding finding{.severity = Severity::error};
  if (!address.empty()) finding.hosts = {target};
  add_log_evidence(finding, symptom);
  add_log_evidence_by_host(finding, failures);
  finding.summary =
      analysis::mentioning(failures, {"refused"}).empty()
          ? target + " cannot be reached" + (symptom.host.empty() ? "" : " from " + symptom.host) +
                ": a firewall, a dead link, or the wrong interface"
          : target + " refuses the connection: nothing listens on that port, or a firewall rejects it";
  finding.fix = fmt::format(
      "ranks connect to each other on random ports, so allow all TCP between the hosts. To test that, run nc "
      "-l 45678 there and nc -zv {} 45678 here, or ncclbench doctor under the same launcher",
      address.empty() ? "HOST" : shell_word(address));
  return {finding};
}

Findings check_failed_connection(const analysis::ReportIndex& report_index, const Event& symptom) {
  if (symptom.kind != logged::connect_failed || !report_index.report.is_from_logs()) return {};
  Findings findings =
      describe_failed_connections(report_index, symptom, report_index.events(logged::connect_failed));
  // PyTorch's store is also out of reach where the first rank never started, or has ended.
  if (analysis::mentions(symptom, {"c10d", "client socket", "Rendezvous"})) {
    findings.front().guess = true;
    findings.front().fix =
        "read the first rank's output: if it never started or has ended, that is the cause. Otherwise, " +
        findings.front().fix;
  }
  return findings;
}

/// In a live run. An address that no other host could ever reach is left to the rules on interfaces.
Findings check_live_connections(const analysis::ReportIndex& report_index) {
  if (report_index.report.is_from_logs() ||
      analysis::stage_of(report_index.report) != analysis::Stage::failed)
    return {};
  analysis::Events failures = report_index.events(logged::connect_failed);
  std::erase_if(failures, [&](const Event* failure) {
    const std::string address = value_of(failure->details, "address");
    const std::optional<IpAddress> ip = IpAddress::parse(address);
    const auto& holders = report_index.hosts_at(address);
    const Interface* interface =
        holders.size() == 1 ? analysis::interface_toward(*holders.front(), address) : nullptr;
    return !ip || ip->is_loopback() || ip->is_link_local() || holders.size() > 1 ||
           (interface != nullptr && analysis::is_inner_bridge(*interface));
  });
  if (failures.empty()) return {};
  Findings findings = describe_failed_connections(report_index, *failures.front(), failures);
  std::vector<std::string> callers;
  std::vector<std::string> targets;
  for (const Event* failure : failures) {
    callers.push_back(failure->host);
    targets.push_back(analysis::host_called(report_index, failure->details.at("address")));
  }
  callers = sorted_unique(std::move(callers));
  targets = sorted_unique(std::move(targets));
  if (targets.size() == 1) return findings;
  const bool caller_is_cut_off =
      callers.size() == 1 && targets.size() + 1 == report_index.report.hosts.size();
  findings.front().hosts = caller_is_cut_off ? callers : targets;
  findings.front().summary =
      fmt::format("{} cannot connect to {}: a firewall, a dead link, or the wrong interface",
                  format_hosts(callers), caller_is_cut_off ? "any other host" : format_hosts(targets));
  return findings;
}

}  // namespace

Rule net_unreachable() {
  return {.id = ids::net_unreachable,
          .title = "A host cannot be reached",
          .explanation =
              "Small packets do not get from one host to another on a network that the collective needs: a "
              "cable, a switch port, a route or a firewall. The finding names the fewest hosts that explain "
              "the failed probes. With only two hosts either may be at fault. A dead network that the job "
              "does not use is reported only as information.",
          .check = check_unreachable,
          .consequences = {ids::run_hang, ids::run_error, ids::nic_duplicate_address, ids::nic_virtual_bridge,
                           ids::nic_mismatch},
          .check_events = check_live_connections,
          .check_symptom = check_failed_connection};
}

}  // namespace ncclbench::diagnose::rules
