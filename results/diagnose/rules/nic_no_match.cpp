#include <fmt/format.h>
#include <fmt/ranges.h>

#include "results/analysis/networks.hpp"
#include "results/analysis/rails.hpp"
#include "results/analysis/states.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/fixes.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

/// The setting that leaves this process with nothing, or an empty string.
std::string unmatched_setting(const analysis::ReportIndex& report_index, const Host& host,
                              const Process& process) {
  const auto first_set = [&](std::initializer_list<const char*> keys) {
    for (const char* key : keys) {
      if (process.settings.contains(key))
        return fmt::format("{}={}", key, shell_word(process.settings.at(key)));
    }
    return std::string();
  };
  if (report_index.report.uses_nccl()) {
    return process.predicted->nccl_bootstrap.empty()
               ? first_set({"NCCL_COMM_ID", "NCCL_SOCKET_IFNAME", "NCCL_SOCKET_FAMILY"})
               : "";
  }
  if (!process.predicted->mpi_tcp.empty() || !value_of(process.versions, "mpi").starts_with("Open MPI"))
    return "";

  // Before a run it must be certain: an interface that has only IPv6 may do, and one host needs none.
  const std::vector<std::string> wanted =
      split(value_of(process.settings, "OMPI_MCA_btl_tcp_if_include"), ",");
  const bool names_one =
      std::any_of(host.interfaces.begin(), host.interfaces.end(), [&](const Interface& interface) {
        return has(wanted, interface.name) && !analysis::usable_addresses(interface).empty();
      });
  const bool certain =
      report_index.spans_hosts() && process.predicted->mpi_needs_tcp && !wanted.empty() && !names_one;
  const bool failed = analysis::stage_of(report_index.report) == analysis::Stage::failed &&
                      process.connections.empty() && !names_one;
  return certain || failed ? first_set({"OMPI_MCA_btl_tcp_if_include", "OMPI_MCA_btl_tcp_if_exclude"}) : "";
}

Findings check_no_match(const analysis::ReportIndex& report_index) {
  if (!report_index.report.results.empty() && !report_index.report.is_from_accept()) return {};
  Finding finding{.severity = Severity::error};
  std::string setting;
  for (const Process& process : report_index.report.processes) {
    const Host* host = report_index.host(process.host);
    const std::string own =
        host != nullptr && process.predicted ? unmatched_setting(report_index, *host, process) : "";
    if (own.empty()) continue;
    if (setting.empty()) setting = own;
    add_culprit_process(finding, report_index, process);
    std::vector<std::string> present;
    for (const Interface& interface : host->interfaces) {
      for (const InterfaceAddress& address : analysis::usable_addresses(interface))
        present.push_back(fmt::format("{} ({})", interface.name, address.address));
    }
    add_evidence(
        finding, Grade::predicted,
        fmt::format("{} has {}", host->name,
                    present.empty() ? "only loopback" : fmt::format("{}", fmt::join(present, ", "))));
  }
  if (setting.empty()) return {};
  finding.summary = fmt::format("{} matches no interface{}", setting, on_hosts(finding.hosts));
  finding.fix = pin_to_best_network(report_index);
  return {finding};
}

Findings check_logged_no_match(const analysis::ReportIndex& report_index) {
  const analysis::Events& events = report_index.events(ids::nic_no_match);
  const std::string wanted = analysis::detail_of(
      events, "interface",
      analysis::detail_of(analysis::mentioning(report_index.events(logged::setting), {"SOCKET_IFNAME"}),
                          "value"));
  return from_events(report_index, events,
                     wanted.empty() ? "the interface setting matches nothing"
                                    : fmt::format("{} matches no interface", wanted),
                     fmt::format("ssh {} ip -br address shows the names there; then {}",
                                 analysis::host_word(events), pin_to_best_network(report_index)));
}

Finding unmatched_adapters(const analysis::ReportIndex& report_index) {
  Finding finding;
  std::string variable;
  std::vector<std::string> unknown;
  for (const Process& process : report_index.report.processes) {
    const Host* host = report_index.host(process.host);
    if (host == nullptr || analysis::active_ports(*host).empty()) continue;
    const predict::RdmaChoice choice = analysis::rdma_choice(report_index, *host, process);
    // One list may serve hosts whose adapters have different names.
    const auto names_too_few = [&] {
      return choice.usable().size() <
             analysis::fitting_ports(report_index, *host, analysis::active_ports(*host)).size();
    };
    if (choice.unknown.empty() || !choice.veto.empty() || !names_too_few()) continue;
    variable = choice.variable;
    unknown.insert(unknown.end(), choice.unknown.begin(), choice.unknown.end());
    if (choice.admitted.empty() && choice.insists && report_index.report.uses_mpi() &&
        analysis::stage_of(report_index.report) == analysis::Stage::failed)
      finding.severity = Severity::error;
    add_culprit_process(finding, report_index, process);
    add_evidence(finding, Grade::predicted,
                 fmt::format("{} has {}", host->name,
                             fmt::join(predict::port_names(analysis::active_ports(*host)), ", ")));
  }
  if (finding.hosts.empty()) return finding;
  finding.interfaces = sorted_unique(std::move(unknown));
  finding.summary = fmt::format("{} in {} matches no RDMA adapter{}", fmt::join(finding.interfaces, ", "),
                                variable, on_hosts(finding.hosts));
  finding.fix = launch_on_rdma(report_index);
  return finding;
}

Findings check_interfaces_and_adapters(const analysis::ReportIndex& report_index) {
  Findings findings = check_no_match(report_index);
  if (!analysis::network_matters(report_index)) return findings;
  if (Finding adapters = unmatched_adapters(report_index); !adapters.hosts.empty())
    findings.push_back(std::move(adapters));
  return findings;
}

}  // namespace

Rule nic_no_match() {
  return {.id = ids::nic_no_match,
          .title = "An interface setting matches nothing",
          .explanation =
              "`NCCL_SOCKET_IFNAME` or `btl_tcp_if_include` leaves a host with no interface, and neither "
              "library falls back. NCCL's list takes prefixes, with no patterns, spaces or quotes, and `^` "
              "and `=` count only at its start. It never names an RDMA adapter. `NCCL_IB_HCA` and "
              "`UCX_NET_DEVICES` do, and where they match nothing the job continues over TCP.",
          .check = check_interfaces_and_adapters,
          .consequences = {ids::run_hang, ids::run_error, ids::nic_mismatch, ids::launch_daemon,
                           ids::rdma_fallback_to_tcp, ids::nic_far},
          .check_events = check_logged_no_match};
}

}  // namespace ncclbench::diagnose::rules
