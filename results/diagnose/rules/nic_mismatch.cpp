#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "results/analysis/networks.hpp"
#include "results/analysis/states.hpp"
#include "results/analysis/symptoms.hpp"
#include "results/analysis/usage.hpp"
#include "results/common/address.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/fixes.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

Findings check_nccl_networks(const analysis::ReportIndex& report_index) {
  Finding finding{.severity = Severity::error};
  const auto network_of = [](const Process& process) {
    return process.nccl && !process.nccl->network.empty() ? std::optional(process.nccl->network)
                                                          : std::nullopt;
  };
  if (analysis::stage_of(report_index.report) == analysis::Stage::finished ||
      !flag_outliers(finding, report_index, Grade::declared, "NCCL's network", network_of))
    return {};
  finding.summary =
      fmt::format("NCCL chose another network{} than on the other hosts", on_hosts(finding.hosts));
  finding.fix = fmt::format("fix RDMA where it is missing (ibv_devinfo), or use sockets everywhere: {}",
                            launch_with(report_index.report, {{"NCCL_NET", "Socket"}}));
  return {finding};
}

/// A running job shows that the networks are joined, but its slower one sets the pace.
Finding describe_inspected_mismatch(const analysis::ReportIndex& report_index, Finding finding,
                                    const std::string& common) {
  finding.severity = std::min(finding.severity, Severity::warning);
  finding.guess = 2 * finding.hosts.size() >= report_index.report.hosts.size();
  add_ranks_of_hosts(finding, report_index.report);
  finding.summary = fmt::format("{} {} {}, another network than the other ranks", culprits_of(finding),
                                finding.ranks.size() == 1 ? "uses" : "use",
                                fmt::join(sorted_unique(finding.interfaces), ", "));
  NetworkChoice choice;
  for (const Host& host : report_index.report.hosts) {
    for (const Interface& interface : host.interfaces) {
      if (has(analysis::subnets_of({interface}), common)) choice[host.name] = {&interface};
    }
  }
  finding.fix = pin_to(report_index, choice);
  return finding;
}

Findings check_network_mismatch(const analysis::ReportIndex& report_index) {
  if (Findings declared = check_nccl_networks(report_index); !declared.empty()) return declared;

  std::map<std::string, std::vector<std::string>> selected_subnets;  // by host
  std::map<std::string, std::size_t> votes;
  for (const Host& host : report_index.report.hosts) {
    for (const std::string& name : analysis::selected_interfaces(report_index, host)) {
      const Interface* interface = find_interface(host, name);
      if (interface == nullptr) continue;
      for (const std::string& subnet : sorted_unique(analysis::subnets_of({*interface}))) {
        selected_subnets[host.name].push_back(subnet);
        ++votes[subnet];
      }
    }
  }
  if (votes.empty()) return {};
  const std::string common = std::max_element(votes.begin(), votes.end(), [](const auto& a, const auto& b) {
                               return a.second < b.second;
                             })->first;

  const bool is_inspected = report_index.report.is_from_inspect();
  // A host that has no interface in that subnet may well be routed to it.
  Finding finding{.severity = analysis::severity_of_hazard(report_index.report)};
  for (const auto& [name, subnets] : selected_subnets) {
    const Host& host = *report_index.host(name);
    if (has(subnets, common) || !has(analysis::subnets_of(host.interfaces), common)) continue;
    finding.hosts.push_back(name);
    for (const std::string& interface : analysis::selected_interfaces(report_index, host))
      finding.interfaces.push_back(interface);
    add_evidence(finding, is_inspected ? Grade::observed : Grade::predicted,
                 fmt::format("{} {} {}, and the others {}", name, is_inspected ? "listens in" : "selects",
                             fmt::join(subnets, ", "), common));
  }
  if (finding.hosts.empty()) return {};
  if (is_inspected) return {describe_inspected_mismatch(report_index, std::move(finding), common)};
  finding.summary =
      fmt::format("the settings select another network{} than on the other hosts", on_hosts(finding.hosts));
  finding.fix = pin_to_best_network(report_index);
  return {finding};
}

/// A log gives no prefix lengths, so addresses count as apart where they differ in their first two bytes,
/// or in their third and in the name of their interface.
Findings check_logged_network_mismatch(const analysis::ReportIndex& report_index) {
  // Different releases fail their handshakes too, so they explain what the log leaves in doubt.
  if (analysis::logged_several_versions(report_index) && analysis::lacks_cause(report_index.report))
    return {};
  Findings stated =
      from_events(report_index, ids::nic_mismatch, "the ranks have no network or transport in common",
                  "compare ip -br address and ibv_devinfo between the hosts, and name one network on all: " +
                      pin_to_best_network(report_index));
  const Event* lead = analysis::leading_symptom(report_index.report);
  if (!stated.empty() || analysis::stage_of(report_index.report) != analysis::Stage::failed ||
      (lead != nullptr && (lead->kind == logged::unacknowledged || lead->kind == logged::cut_off)))
    return stated;

  Finding finding{.severity = Severity::error, .fix = pin_to_best_network(report_index), .guess = true};
  std::set<std::string> names;
  for (const Process& process : report_index.report.processes) {
    if (process.nccl && !process.nccl->bootstrap_interface.empty())
      names.insert(process.nccl->bootstrap_interface);
  }
  const auto network_of = [&](const Process& process) -> std::optional<std::string> {
    if (!process.nccl || process.nccl->bootstrap_address.empty()) return std::nullopt;
    return subnet_of(process.nccl->bootstrap_address, names.size() > 1 ? 24 : 16);
  };
  const bool never_met = report_index.events(logged::connected).empty();
  if (!never_met ||
      !flag_outliers(finding, report_index, Grade::declared, "NCCL's bootstrap network", network_of))
    return {};
  finding.summary =
      fmt::format("NCCL chose another network{} than on the other hosts, and the ranks never connected",
                  on_hosts(finding.hosts));
  add_log_evidence_by_host(finding, report_index.events(logged::bootstrap));
  return {finding};
}

}  // namespace

Rule nic_mismatch() {
  return {.id = ids::nic_mismatch,
          .title = "The hosts choose different networks",
          .explanation =
              "Each process chooses its network independently. One name may mean different networks on "
              "different hosts, and a host whose RDMA is broken uses sockets while the others use "
              "InfiniBand. They then fail when they connect.",
          .check = check_network_mismatch,
          .consequences = {ids::run_hang, ids::run_error, ids::rdma_fallback_to_tcp},
          .check_events = check_logged_network_mismatch,
          .shown_by = logged::devices,
          .blames_host = true};
}

}  // namespace ncclbench::diagnose::rules
