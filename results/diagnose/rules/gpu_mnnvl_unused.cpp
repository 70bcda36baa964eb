#include <fmt/format.h>

#include "results/analysis/nvlink_domains.hpp"
#include "results/common/ranges.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/fixes.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

Finding describe_unready_fabric(const Report& report, const analysis::NvlinkDomains& domains) {
  Finding finding{
      .summary = fmt::format("the NVLink fabric is not ready{}, so NCCL uses the network between all hosts",
                             on_hosts(domains.unready_hosts)),
      .hosts = domains.unready_hosts,
      .fix =
          "nvidia-smi -q | grep -A5 Fabric must show State: Completed and Status: Success there. Check the "
          "fabric manager on the rack's switches, or run without those hosts"};
  for (const Process& process : report.processes) {
    if (const NvlinkFabric fabric = analysis::fabric_of(process); fabric.is_unready())
      add_evidence(finding, Grade::declared,
                   fmt::format("on {}, a GPU's fabric state is \"{}\"", process.host, fabric.state));
  }
  return finding;
}

Findings check_mnnvl_unused(const analysis::ReportIndex& report_index) {
  const Report& report = report_index.report;
  const analysis::NvlinkDomains domains(report);
  const std::vector<std::string> joined = domains.joined_hosts();
  if (domains.is_used == true || report.uses_mpi()) return {};
  if (!domains.unready_hosts.empty() && !domains.is_turned_off)
    return {describe_unready_fabric(report, domains)};
  const bool lacks_cumem = std::ranges::any_of(report.processes, [](const Process& process) {
    return value_of(process.settings, "NCCL_CUMEM_ENABLE") == "0";
  });
  if (joined.empty() || !(domains.is_used == false || domains.is_turned_off || lacks_cumem)) return {};

  Finding finding{.summary = fmt::format("NVLink joins {}, but NCCL uses the network between them",
                                         format_hosts(joined))};
  add_evidence(finding, Grade::declared,
               fmt::format("the GPUs are in {}{}", count_of(domains.hosts.size(), "NVLink clique"),
                           domains.is_used ? ", and NCCL logs MNNVL 0" : ""));
  if (domains.is_turned_off) {
    finding.severity = Severity::info;
    finding.summary += ", since NCCL_MNNVL_ENABLE=0";
    finding.fix = "unless the network is what you test, unset NCCL_MNNVL_ENABLE, also in nccl.conf";
  } else if (lacks_cumem) {
    finding.summary += ", since NCCL_CUMEM_ENABLE=0";
    finding.fix = launch_with(report, {{"NCCL_CUMEM_ENABLE", "1"}});
  } else {
    finding.fix = launch_with(report, {{"NCCL_CUMEM_ENABLE", "1"}, {"NCCL_MNNVL_ENABLE", "1"}}) +
                  "\nif that does not help, use a newer NCCL, and check that nvidia-imex-ctl -N shows every "
                  "host as READY";
  }
  return {finding};
}

}  // namespace

Rule gpu_mnnvl_unused() {
  return {.id = ids::gpu_mnnvl_unused,
          .title = "NVLink joins the hosts, but NCCL does not use it",
          .explanation =
              "In a rack such as GB200 NVL72, the GPUs of many hosts share an NVLink clique (multi-node "
              "NVLink, or MNNVL). "
              "NCCL turns that off without a warning, for the whole job, if one GPU's fabric state is not "
              "complete or if "
              "cuMem is off. The job then runs over the network, at about a quarter of the bandwidth. Only "
              "hosts whose fabric "
              "is not ready are blamed. With `NCCL_MNNVL_ENABLE=0` it is reported only as information.",
          .check = check_mnnvl_unused,
          .consequences = {ids::perf_below_expected},
          .blames_host = true};
}

}  // namespace ncclbench::diagnose::rules
