#include <fmt/format.h>

#include "results/analysis/rails.hpp"
#include "results/analysis/symptoms.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/fixes.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

Findings check_gid(const analysis::ReportIndex& report_index) {
  const std::string index = analysis::logged_value(report_index, "NCCL_IB_GID_INDEX");
  const std::string fix =
      "show_gids, or grep -r . /sys/class/infiniband/*/ports/1/gid_attrs/types, gives the RoCE v2 index of "
      "the host's IPv4 address" +
      (index.empty() || index == "0" || index == "1"
           ? ", often 3: " + launch_with(report_index.report, {{"NCCL_IB_GID_INDEX", "3"}}) +
                 "\nFrom 2.21 NCCL finds it by itself if the variable is not set"
           : fmt::format(", which must be {} on every adapter of every host. Otherwise unset "
                         "NCCL_IB_GID_INDEX: from 2.21 NCCL finds each adapter's index by itself",
                         index));
  // The first two entries of a RoCE port's table hold its link-local address.
  const bool is_link_local =
      !report_index.events(logged::link_local_gid).empty() || index == "0" || index == "1";
  Findings findings =
      from_events(report_index, ids::rdma_gid, "RDMA cannot address its peer with this GID", fix);
  if (findings.empty() && is_link_local)
    findings =
        from_events(report_index, logged::no_path, "RDMA cannot address its peer with a link-local GID", fix);
  if (findings.empty() && index.empty() && !report_index.events(logged::no_path).empty()) {
    findings =
        from_events(report_index, logged::no_path,
                    "the GID is wrong, or the adapters have no route between them: RDMA cannot connect",
                    fix +
                        "\nib_write_bw -d ADAPTER -x INDEX between the two hosts tells which: if it fails "
                        "with that index too, there is no route");
    findings.front().guess = true;
  }
  for (Finding& finding : findings) cite_setting(finding, report_index, "NCCL_IB_GID_INDEX");
  if (!findings.empty() || !analysis::lacks_cause(report_index.report) ||
      analysis::did_work(report_index.report))
    return findings;

  // On InfiniBand every GID is link-local, and rightly so.
  const analysis::Events& lists = report_index.events(logged::devices);
  const bool infiniband =
      analysis::mentioning(lists, {"/RoCE"}).empty() && !analysis::mentioning(lists, {":1/IB"}).empty();
  if (infiniband || report_index.events(logged::unacknowledged).empty()) return {};
  findings =
      from_events(report_index, logged::link_local_gid,
                  "no router forwards the link-local GID with which the first RoCE transfer failed", fix);
  for (Finding& finding : findings) finding.guess = true;
  return findings;
}

/// What is wrong with the GID that the process takes on a RoCE port, or an empty string.
std::string flaw_of_gid(const Report& report, const RdmaPort& port, const Process& process) {
  const std::optional<int> index = report.uses_nccl()
                                       ? predict::nccl_gid_index(port, process)
                                       : parse_number<int>(value_of(process.settings, "UCX_IB_GID_INDEX"));
  if (!index || port.gids.empty()) return "";
  const auto gid = std::ranges::find(port.gids, *index, &Gid::index);
  if (gid == port.gids.end()) return fmt::format("it has no GID {}", *index);
  const bool is_local = gid->address.starts_with("fe80") || !gid->type.ends_with("v2");
  return is_local && predict::routable_gid(port) != nullptr
             ? fmt::format("GID {} is {} ({}), which no router forwards", *index, gid->address, gid->type)
             : "";
}

Findings check_gid_tables(const analysis::ReportIndex& report_index) {
  const Report& report = report_index.report;
  if (report.backend.empty() || !analysis::network_matters(report_index)) return {};
  Finding finding{.severity = Severity::info};
  std::vector<int> right_indexes;
  for (const Host& host : report.hosts) {
    for (const RdmaPort* port :
         host.rdma_ports.empty() ? predict::PortList() : analysis::due_rails(report_index, host)) {
      if (!port->is_roce()) continue;
      if (const Gid* right = predict::routable_gid(*port)) right_indexes.push_back(right->index);
      for (const Process* process : report_index.processes_on(host.name)) {
        const std::string flaw = flaw_of_gid(report, *port, *process);
        if (flaw.empty()) continue;
        add_culprit_port(finding, host, *port, Grade::predicted, flaw);
        finding.severity = std::min(finding.severity, analysis::severity_of_rdma_fault(report_index, host));
      }
    }
  }
  if (finding.hosts.empty()) return {};
  right_indexes = sorted_unique(std::move(right_indexes));
  const bool nccl = report.uses_nccl();
  const std::string index = right_indexes.size() == 1 ? std::to_string(right_indexes[0])
                            : nccl                    ? "-1"
                                                      : "auto";
  finding.summary = "RoCE is given the wrong GID" + on_hosts(finding.hosts);
  finding.fix =
      launch_with(report, {{nccl ? "NCCL_IB_GID_INDEX" : "UCX_IB_GID_INDEX", index}}) +
      (index == "-1" ? "\nThe right index differs between the ports, and NCCL finds it from 2.21 on" : "");
  return {finding};
}

}  // namespace

Rule rdma_gid() {
  return {
      .id = ids::rdma_gid,
      .title = "RoCE uses the wrong GID",
      .explanation =
          "A RoCE port has several addresses, and only the RoCE v2 one with the host's IP address crosses a "
          "router. Up to 2.20 NCCL takes index 0, which is link-local, unless `NCCL_IB_GID_INDEX` is set. "
          "The right index can differ between hosts and in containers. A wrong one fails when the queue "
          "pairs connect, or runs out of retries on the first transfer.",
      .check = check_gid_tables,
      .consequences = {ids::rdma_fallback_to_tcp, ids::rdma_retry_exceeded, ids::run_hang, ids::run_error},
      .check_events = check_gid,
      .blames_host = true};
}

}  // namespace ncclbench::diagnose::rules
