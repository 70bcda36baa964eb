// Builds the launch line that puts a job back on RDMA.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "results/analysis/rails.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/fixes.hpp"

namespace ncclbench::diagnose {
namespace {

using Assignments = std::vector<std::pair<std::string, std::string>>;

struct WantedPorts {
  std::vector<std::string> names;  // as adapter:port
  bool same_everywhere = true;
  bool efa = false;
  bool software = false;
};

WantedPorts wanted_ports(const analysis::ReportIndex& report_index) {
  WantedPorts wanted;
  for (const Host& host : report_index.report.hosts) {
    std::vector<std::string> own;
    for (const RdmaPort* port : analysis::fitting_ports(report_index, host, analysis::active_ports(host))) {
      own.push_back(fmt::format("{}:{}", port->adapter, port->number));
      wanted.efa |= port->is_efa();
      wanted.software |= port->pci_address.empty();
    }
    wanted.same_everywhere &= own.empty() || wanted.names.empty() || own == wanted.names;
    for (const std::string& name : own) {
      if (!has(wanted.names, name)) wanted.names.push_back(name);
    }
  }
  return wanted;
}

Assignments nccl_on_rdma(const WantedPorts& wanted, const std::set<std::string>& is_set) {
  Assignments settings;
  if (wanted.efa) {
    settings = {{"FI_PROVIDER", "efa"}, {"NCCL_NET_PLUGIN", "ofi"}};
    if (is_set.contains("NCCL_NET")) settings.emplace_back("NCCL_NET", "AWS Libfabric");
    return settings;
  }
  if (is_set.contains("NCCL_IB_DISABLE")) settings.emplace_back("NCCL_IB_DISABLE", "0");
  if (is_set.contains("NCCL_NET") || is_set.contains("NCCL_IB_DISABLE"))
    settings.emplace_back("NCCL_NET", "IB");
  settings.emplace_back("NCCL_IB_HCA", fmt::format("={}", fmt::join(wanted.names, ",")));
  return settings;
}

Assignments mpi_on_rdma(const WantedPorts& wanted, const std::set<std::string>& is_set, bool one_host) {
  if (wanted.efa) return {{"OMPI_MCA_pml", "cm"}, {"OMPI_MCA_mtl", "ofi"}, {"FI_PROVIDER", "efa"}};
  Assignments settings{
      {"OMPI_MCA_pml", "ucx"},
      {"UCX_NET_DEVICES", wanted.same_everywhere ? fmt::format("{}", fmt::join(wanted.names, ",")) : "all"}};
  // Ranks of one host that were kept off shared memory are there to test the adapter.
  if (one_host || is_set.contains("UCX_TLS"))
    settings.emplace_back("UCX_TLS", one_host ? "rc,ud,self" : "^tcp");
  if (is_set.contains("UCX_IB_GID_INDEX")) settings.emplace_back("UCX_IB_GID_INDEX", "auto");
  // Soft-RoCE's packet headers fail this check of UCX's.
  if (wanted.software) settings.emplace_back("UCX_UD_VERBS_ETH_DGID_CHECK", "n");
  return settings;
}

}  // namespace

std::string launch_on_rdma(const analysis::ReportIndex& report_index) {
  const Report& report = report_index.report;
  std::set<std::string> is_set;
  for (const Process& process : report.processes) {
    for (const auto& [variable, value] : process.settings) is_set.insert(variable);
  }
  const WantedPorts wanted = wanted_ports(report_index);
  const bool one_host =
      report.hosts.size() == 1 && analysis::went_over_tcp(report_index, report.hosts.front());
  return launch_with(
      report, report.uses_nccl() ? nccl_on_rdma(wanted, is_set) : mpi_on_rdma(wanted, is_set, one_host));
}

}  // namespace ncclbench::diagnose
