#include <fmt/format.h>

#include "results/analysis/rails.hpp"
#include "results/analysis/states.hpp"
#include "results/analysis/symptoms.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/fixes.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

/// The lines of the hosts that receive through host memory. NCCL may rightly send through it, and it also
/// says "disabled" of adapters that it then does not use, so the receiving channels decide where there are
/// any.
analysis::Events signs_of_staging(const analysis::ReportIndex& report_index) {
  const auto on_host = [&](const Event* event, const auto& test) {
    return std::ranges::any_of(report_index.processes_on(event->host), [&](const Process* process) {
      return process->nccl && is_rdma_network(process->nccl->network) && test(*process->nccl);
    });
  };
  const auto is_direct = [](const NcclUse& use) { return use.gpudirect == true; };
  analysis::Events signs = report_index.events(logged::gpudirect_off);
  std::erase_if(signs, [&](const Event* event) {
    const bool lacks_driver = analysis::mentions(*event, {"for HCA", "not loaded", "not found"});
    return !on_host(event, [&](const NcclUse& use) {
      return use.gpudirect || (lacks_driver && use.transports.empty() && use.nodes != 1);
    });
  });
  for (const Event* channel : report_index.events(logged::staged_receive)) {
    if (on_host(channel, [](const NcclUse& use) { return use.gpudirect.has_value(); }))
      signs.push_back(channel);
  }
  std::erase_if(signs, [&](const Event* event) { return on_host(event, is_direct); });
  return signs;
}

Findings check_gpudirect(const analysis::ReportIndex& report_index) {
  const Report& report = report_index.report;
  Findings findings =
      from_events(report_index, ids::rdma_gpudirect, "the RDMA adapter cannot reach GPU memory",
                  try_setting(report, "NCCL_NET_GDR_LEVEL", "LOC",
                              "turn off ACS (lspci -vvv | grep ACSCtl) and the "
                              "IOMMU, and reload nvidia-peermem"));
  if (!findings.empty()) return findings;

  Finding finding{.fix =
                      "modprobe nvidia-peermem. If that is loaded, nvidia-smi topo -m shows whether an "
                      "adapter is near each GPU: NCCL uses GPUDirect only up to PXB"};
  const std::string level = analysis::logged_value(report_index, "NCCL_NET_GDR_LEVEL");
  const bool is_turned_off = level == "0" || level == "LOC";
  const analysis::Events signs = signs_of_staging(report_index);
  if (signs.empty()) return {};
  if (is_turned_off) cite_setting(finding, report_index, "NCCL_NET_GDR_LEVEL");
  for (const Event* sign : signs) add_culprit(finding, *sign);
  finding.ranks.clear();
  finding.summary = fmt::format(
      "RDMA goes through host memory{}, since {}", on_hosts(finding.hosts),
      is_turned_off ? "NCCL_NET_GDR_LEVEL=" + level + " turns GPUDirect off" : "GPUDirect is off");
  if (is_turned_off) finding.fix = "unset NCCL_NET_GDR_LEVEL, in the job script and in nccl.conf";
  if (!report_index.events(logged::consumer_gpu).empty()) {
    finding.severity = Severity::info;
    finding.fix = "nothing: GeForce GPUs have no GPUDirect RDMA";
  }
  return {finding};
}

struct Staging {
  std::string cause;
  std::string fix;
  Severity severity = Severity::warning;
};

Staging why_staged(const analysis::ReportIndex& report_index, const Host& host, const Process& process,
                   const predict::PortList& rails) {
  const std::string level = value_of(process.settings, "NCCL_NET_GDR_LEVEL");
  const auto with_level = [&](const char* value) {
    return launch_with(report_index.report, {{"NCCL_NET_GDR_LEVEL", value}});
  };
  if (level == "0" || level == "LOC")
    return {"NCCL_NET_GDR_LEVEL=" + level + " turns it off", with_level("PXB")};
  const PciDevice* gpu = analysis::device_at(host, process.gpus.front().pci_address);
  const predict::PortList nearest =
      gpu != nullptr ? analysis::nearest_ports(host, *gpu, rails) : predict::PortList();
  const analysis::Distance distance =
      nearest.empty() ? analysis::Distance::one_switch
                      : analysis::distance_between(*gpu, *analysis::device_of(host, *nearest.front()));
  // nic.far tells whether there is a nearer one.
  if (distance > analysis::Distance::several_switches && level.empty()) {
    return {fmt::format("the GPU's adapter is at {}, and NCCL uses GPUDirect only up to PXB", name(distance)),
            "measure whether it is faster with GPUDirect through the CPU: " + with_level("SYS"),
            Severity::info};
  }
  if (contains(process.gpus.front().name, "GeForce"))
    return {"GeForce GPUs do not support it", "", Severity::info};
  if (host.peermem == false && host.dmabuf == false)
    return {"nvidia-peermem is not loaded, and this driver or kernel has no dma-buf",
            "modprobe nvidia-peermem"};
  return {"", "modprobe nvidia-peermem, and check that NCCL_DMABUF_ENABLE is not 0; " +
                  launch_with(report_index.report, {{"NCCL_DEBUG", "INFO"}, {"NCCL_DEBUG_SUBSYS", "GRAPH"}}) +
                  " shows NCCL's reason"};
}

Findings check_staging(const analysis::ReportIndex& report_index) {
  const Report& report = report_index.report;
  if (!report.uses_nccl() || report.is_from_logs() || !report_index.spans_hosts() ||
      !report_index.events(ids::rdma_gpudirect).empty())
    return {};
  const bool forecast = analysis::stage_of(report) == analysis::Stage::forecast;
  Finding finding{.severity = Severity::info};
  for (const Host& host : report.hosts) {
    const predict::PortList rails = analysis::rails_of(report_index, host);
    for (const Process* process : report_index.processes_on(host.name)) {
      if (rails.empty() || process->gpus.empty()) continue;
      const bool declared = process->nccl && process->nccl->gpudirect == false;
      if (!declared && (!forecast || rails.front()->is_efa())) continue;
      const Staging staging = why_staged(report_index, host, *process, rails);
      if (!declared && (staging.cause.empty() || staging.severity == Severity::info)) continue;
      if (staging.severity < finding.severity) finding = {.severity = staging.severity};
      if (staging.severity > finding.severity) continue;
      add_culprit_process(finding, report_index, *process);
      finding.fix = staging.fix;
      if (declared) add_evidence(finding, Grade::declared, "no NCCL channel uses GDRDMA on " + host.name);
      if (!staging.cause.empty()) add_evidence(finding, Grade::predicted, staging.cause);
    }
  }
  if (finding.hosts.empty()) return {};
  finding.summary = fmt::format("RDMA {} through host memory{}, since GPUDirect is off",
                                forecast ? "would go" : "goes", on_hosts(finding.hosts));
  return {finding};
}

}  // namespace

Rule rdma_gpudirect() {
  return {.id = ids::rdma_gpudirect,
          .title = "GPUDirect RDMA is broken or off",
          .explanation =
              "The adapter cannot read or write GPU memory directly. If ACS or the IOMMU blocks it, the "
              "first transfer ends with a protection error (status 4, vendor error 81). Where neither "
              "`nvidia-peermem` nor dma-buf is there, NCCL copies through host memory without a warning, at "
              "a fraction of the speed.",
          .check = check_staging,
          .consequences = {ids::perf_below_expected, ids::run_hang, ids::run_error},
          .check_events = check_gpudirect,
          .blames_host = true};
}

}  // namespace ncclbench::diagnose::rules
