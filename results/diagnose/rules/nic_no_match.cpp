#include <fmt/format.h>
#include <fmt/ranges.h>

#include "results/diagnose/evidence.hpp"
#include "results/diagnose/fixes.hpp"
#include "results/diagnose/networks.hpp"
#include "results/diagnose/rails.hpp"
#include "results/diagnose/rule.hpp"
#include "results/diagnose/states.hpp"
#include "results/support/text.hpp"

namespace ncclbench::rules {
namespace {

/// The setting that leaves this process with nothing, or an empty string.
std::string unmatched_setting(const Cluster& cluster, const Host& host, const Process& process) {
  const auto first_set = [&](std::initializer_list<const char*> keys) {
    for (const char* key : keys) {
      if (process.settings.contains(key))
        return fmt::format("{}={}", key, shell_word(process.settings.at(key)));
    }
    return std::string();
  };
  if (cluster.report.backend == "nccl") {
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
        return has(wanted, interface.name) && !usable_addresses(interface).empty();
      });
  const bool certain =
      cluster.spans_hosts() && process.predicted->mpi_needs_tcp && !wanted.empty() && !names_one;
  const bool failed = stage_of(cluster.report) == Stage::failed && process.connections.empty() && !names_one;
  return certain || failed ? first_set({"OMPI_MCA_btl_tcp_if_include", "OMPI_MCA_btl_tcp_if_exclude"}) : "";
}

Findings check_no_match(const Cluster& cluster) {
  if (!cluster.report.results.empty() && cluster.report.kind != "accept") return {};
  Finding finding{.severity = Severity::error};
  std::string setting;
  for (const Process& process : cluster.report.processes) {
    const Host* host = cluster.host(process.host);
    const std::string own =
        host != nullptr && process.predicted ? unmatched_setting(cluster, *host, process) : "";
    if (own.empty()) continue;
    if (setting.empty()) setting = own;
    blame(finding, cluster, process);
    std::vector<std::string> present;
    for (const Interface& interface : host->interfaces) {
      for (const InterfaceAddress& address : usable_addresses(interface))
        present.push_back(fmt::format("{} ({})", interface.name, address.address));
    }
    add_evidence(
        finding, Grade::predicted,
        fmt::format("{} has {}", host->name,
                    present.empty() ? "only loopback" : fmt::format("{}", fmt::join(present, ", "))));
  }
  if (setting.empty()) return {};
  finding.summary = fmt::format("{} matches no interface{}", setting, on_hosts(finding.hosts));
  finding.fix = pin_to_best_network(cluster);
  return {finding};
}

Findings check_logged_no_match(const Cluster& cluster) {
  const Events& events = cluster.events("nic.no-match");
  const std::string wanted =
      detail_of(events, "interface",
                detail_of(mentioning(cluster.events(logged::setting), {"SOCKET_IFNAME"}), "value"));
  return from_events(cluster, events,
                     wanted.empty() ? "the interface setting matches nothing"
                                    : fmt::format("{} matches no interface", wanted),
                     fmt::format("ssh {} ip -br address shows the names there; then {}", host_word(events),
                                 pin_to_best_network(cluster)));
}

Finding unmatched_adapters(const Cluster& cluster) {
  Finding finding;
  std::string variable;
  std::vector<std::string> unknown;
  for (const Process& process : cluster.report.processes) {
    const Host* host = cluster.host(process.host);
    if (host == nullptr || active_ports(*host).empty()) continue;
    const RdmaChoice choice = rdma_choice(cluster, *host, process);
    // One list may serve hosts whose adapters have different names.
    const auto names_too_few = [&] {
      return choice.usable().size() < fitting_ports(cluster, *host, active_ports(*host)).size();
    };
    if (choice.unknown.empty() || !choice.veto.empty() || !names_too_few()) continue;
    variable = choice.variable;
    unknown.insert(unknown.end(), choice.unknown.begin(), choice.unknown.end());
    if (choice.admitted.empty() && choice.insists && cluster.report.backend == "mpi" &&
        stage_of(cluster.report) == Stage::failed)
      finding.severity = Severity::error;
    blame(finding, cluster, process);
    add_evidence(finding, Grade::predicted,
                 fmt::format("{} has {}", host->name, fmt::join(port_names(active_ports(*host)), ", ")));
  }
  if (finding.hosts.empty()) return finding;
  finding.interfaces = sorted_unique(std::move(unknown));
  finding.summary = fmt::format("{} in {} matches no RDMA adapter{}", fmt::join(finding.interfaces, ", "),
                                variable, on_hosts(finding.hosts));
  finding.fix = launch_on_rdma(cluster);
  return finding;
}

Findings check_interfaces_and_adapters(const Cluster& cluster) {
  Findings findings = check_no_match(cluster);
  if (!network_matters(cluster)) return findings;
  if (Finding adapters = unmatched_adapters(cluster); !adapters.hosts.empty())
    findings.push_back(std::move(adapters));
  return findings;
}

}  // namespace

Rule nic_no_match() {
  return {.id = "nic.no-match",
          .title = "An interface setting matches nothing",
          .explanation =
              "`NCCL_SOCKET_IFNAME` or `btl_tcp_if_include` leaves a host with no interface, and neither "
              "library falls back. NCCL's list takes prefixes, with no patterns, blanks or quotes, and `^` "
              "and `=` count only at its start. It never names an RDMA adapter. `NCCL_IB_HCA` and "
              "`UCX_NET_DEVICES` do, and where they match nothing the job goes on over TCP.",
          .check = check_interfaces_and_adapters,
          .consequences = {"run.hang", "run.error", "nic.mismatch", "launch.daemon", "rdma.fallback-to-tcp",
                           "nic.far"},
          .check_events = check_logged_no_match};
}

}  // namespace ncclbench::rules
