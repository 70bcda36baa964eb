#include <fmt/format.h>
#include <fmt/ranges.h>

#include "results/analysis/rails.hpp"
#include "results/analysis/states.hpp"
#include "results/analysis/symptoms.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/fixes.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

/// The adapters that a line such as "Using [0]mlx5_0:1/IB [1]mlx5_4:1/RoCE" lists as InfiniBand.
std::vector<std::string> infiniband_ports(const Event& list) {
  std::vector<std::string> ports;
  for (const std::string& word : split(list.text, " ]")) {
    if (contains(word, "/IB") && contains(word, ":")) ports.push_back(word.substr(0, word.find('/')));
  }
  return ports;
}

Findings check_mixed_link_layer(const analysis::ReportIndex& report_index) {
  const analysis::Events roce = analysis::mentioning(report_index.events(logged::devices), {"/RoCE"});
  analysis::Events infiniband = report_index.events(logged::devices);
  std::erase_if(infiniband, [](const Event* list) { return infiniband_ports(*list).empty(); });
  const std::string ports = infiniband.empty()
                                ? "ADAPTERS"
                                : fmt::format("{}", fmt::join(infiniband_ports(*infiniband.front()), ","));
  const std::string summary = "NCCL pairs InfiniBand ports with RoCE ports";
  const std::string fix = launch_with(report_index.report, {{"NCCL_IB_HCA", "=" + ports}});
  if (Findings stated = from_events(report_index, ids::rdma_mixed_link_layer, summary, fix); !stated.empty())
    return stated;

  const bool rdma_failed =
      !report_index.events(logged::unacknowledged).empty() || !report_index.events(ids::rdma_gid).empty();
  if (roce.empty() || infiniband.empty() || !rdma_failed || analysis::did_work(report_index.report))
    return {};
  Findings findings = from_events(report_index, roce, summary, fix);
  add_log_evidence(findings.front(), *infiniband.front());
  findings.front().guess = true;
  return findings;
}

Findings check_link_layers(const analysis::ReportIndex& report_index) {
  if (!report_index.report.uses_nccl() || !report_index.spans_hosts()) return {};
  std::map<std::string, Finding> by_layer;
  for (const Host& host : report_index.report.hosts) {
    for (const RdmaPort* port : analysis::rails_of(report_index, host))
      add_culprit_port(by_layer[port->link_layer], host, *port, Grade::predicted,
                       "NCCL selects it, and it is " + port->link_layer);
  }
  if (!by_layer.contains("InfiniBand") || !by_layer.contains("Ethernet")) return {};
  const bool mostly_roce = by_layer["Ethernet"].hosts.size() > by_layer["InfiniBand"].hosts.size();
  Finding finding = by_layer[mostly_roce ? "InfiniBand" : "Ethernet"];
  const Finding& rest = by_layer[mostly_roce ? "Ethernet" : "InfiniBand"];
  finding.evidence.push_back(rest.evidence.front());
  finding.severity = analysis::severity_of_hazard(report_index.report);
  finding.summary = "NCCL has both InfiniBand and RoCE ports, which cannot talk to each other";
  finding.fix =
      launch_with(report_index.report,
                  {{"NCCL_IB_HCA", fmt::format("={}", fmt::join(sorted_unique(rest.interfaces), ","))}});
  return {finding};
}

}  // namespace

Rule rdma_mixed_link_layer() {
  return {.id = ids::rdma_mixed_link_layer,
          .title = "InfiniBand and RoCE ports are mixed",
          .explanation =
              "Without `NCCL_IB_HCA`, NCCL uses every active port, including Ethernet ports for storage or "
              "management. A connection from an InfiniBand port to a RoCE port cannot work. Recent releases "
              "say so; older ones run out of retries on the first transfer.",
          .check = check_link_layers,
          .consequences = {ids::rdma_gid, ids::rdma_retry_exceeded, ids::run_hang, ids::run_error},
          .check_events = check_mixed_link_layer,
          .blames_host = true};
}

}  // namespace ncclbench::diagnose::rules
