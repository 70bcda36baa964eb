#include <fmt/format.h>

#include "results/analysis/rails.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

Findings check_split_machine(const analysis::ReportIndex& report_index) {
  const Report& report = report_index.report;
  if (!report.uses_nccl()) return {};
  std::map<std::string, const Process*> first_on;  // by machine and NCCL_HOSTID
  Finding finding{
      .severity = Severity::info,
      .fix = "run a machine's ranks in one container, or docker run --uts host --ipc host --pid host ..."};
  for (const Process& process : report.processes) {
    const Host* host = report_index.host(process.host);
    if (host == nullptr || host->machine.empty() || process.gpus.empty()) continue;
    const std::string id = value_of(process.settings, "NCCL_HOSTID");
    const Process& first = *first_on.emplace(host->machine + id, &process).first->second;
    const bool other_name = id.empty() && process.hostname != first.hostname;
    if (!other_name && process.shm_device == first.shm_device) continue;
    add_culprit_process(finding, report_index, first);
    add_culprit_process(finding, report_index, process);
    if (analysis::has_nvlink(process)) finding.severity = Severity::warning;
    add_evidence(
        finding, Grade::observed,
        other_name ? fmt::format("{} and {} are host names of one machine", first.hostname, process.hostname)
                   : fmt::format("the ranks on {} do not share /dev/shm", host->node));
  }
  if (finding.hosts.empty()) return {};
  finding.summary = fmt::format("GPUs of one machine talk over the network and not {}{}",
                                finding.severity == Severity::warning ? "over NVLink" : "directly",
                                on_hosts(finding.hosts));
  return {finding};
}

}  // namespace

Rule container_split_machine() {
  return {.id = ids::container_split_machine,
          .title = "Containers of one machine look like different hosts to NCCL",
          .explanation =
              "NCCL uses NVLink and shared memory only between processes that have the same host name and "
              "the same /dev/shm. Other processes use the network, with no warning. This is intended if the "
              "ranks have different values of `NCCL_HOSTID`.",
          .check = check_split_machine,
          .consequences = {ids::gpu_p2p, ids::rdma_fallback_to_tcp, ids::perf_below_expected}};
}

}  // namespace ncclbench::diagnose::rules
