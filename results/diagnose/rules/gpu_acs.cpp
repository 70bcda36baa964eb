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

bool has_any_nvlink(const analysis::ReportIndex& report_index, const Host& host) {
  return std::ranges::any_of(report_index.processes_on(host.name),
                             [](const Process* process) { return analysis::has_nvlink(*process); });
}

Findings check_acs(const analysis::ReportIndex& report_index) {
  const bool matters = analysis::network_matters(report_index);
  Finding finding;
  std::vector<std::string> ports;
  for (const Host& host : report_index.report.hosts) {
    const analysis::DeviceList gpus = analysis::gpus_in_use(report_index, host);
    analysis::DeviceList peers = has_any_nvlink(report_index, host) ? analysis::DeviceList() : gpus;
    for (const RdmaPort* rail : matters ? analysis::rails_of(report_index, host) : predict::PortList())
      peers.push_back(analysis::device_of(host, *rail));
    std::erase(peers, nullptr);
    for (const PciDevice* gpu : gpus) {
      for (const PciDevice* peer : peers) {
        if (peer == gpu || analysis::distance_between(*gpu, *peer) > analysis::Distance::several_switches)
          continue;
        // A port that is above both is not on the way between them.
        std::vector<std::string> between;
        std::ranges::set_symmetric_difference(sorted_unique(gpu->acs), sorted_unique(peer->acs),
                                              std::back_inserter(between));
        if (between.empty()) continue;
        if (finding.hosts.empty() || finding.hosts.front() == host.name)
          ports.insert(ports.end(), between.begin(), between.end());
        finding.hosts.push_back(host.name);
        add_evidence(finding, Grade::observed,
                     fmt::format("{} on {} redirects between the GPU at {} and the device at {}",
                                 between.front(), host.name, gpu->address, peer->address));
      }
    }
  }
  if (finding.hosts.empty()) return {};
  finding.summary = "ACS is on in the PCIe switches" + on_hosts(finding.hosts);
  finding.fix = fmt::format(
      "turn off ACS or the IOMMU in the BIOS. Until the next boot, as root on {}: for port in {}; do setpci "
      "-s $port ECAP_ACS+0x6.w=0; done",
      finding.hosts.front(), fmt::join(sorted_unique(ports), " "));
  return {finding};
}

/// RCCL warns on every host whose IOMMU translates addresses, and many of those work.
Findings check_iommu_warning(const analysis::ReportIndex& report_index) {
  const analysis::Events& warnings = report_index.events(logged::iommu);
  if (warnings.empty()) return {};
  const Event* lead = analysis::leading_symptom(report_index.report);
  const bool may_be_cause = lead != nullptr &&
                            analysis::stage_of(report_index.report) == analysis::Stage::failed &&
                            (lead->kind == logged::cut_off || analysis::detail_of({lead}, "sequence") == "1");
  Finding finding{.severity = !may_be_cause                   ? Severity::info
                              : lead->kind == logged::cut_off ? Severity::warning
                                                              : Severity::error,
                  .fix =
                      "add iommu=pt to the kernel's command line. If the job hangs, this tells whether the "
                      "IOMMU is the cause: " +
                      launch_with(report_index.report, {{"NCCL_P2P_DISABLE", "1"}}),
                  .guess = may_be_cause};
  for (const Event* warning : warnings) add_culprit(finding, *warning);
  finding.ranks.clear();
  finding.summary =
      fmt::format("the IOMMU{} is not in pass-through mode, which can stall transfers between GPUs",
                  on_hosts(finding.hosts));
  return {finding};
}

}  // namespace

Rule gpu_acs() {
  return {.id = ids::gpu_acs,
          .title = "PCIe ACS sends peer traffic through the CPU",
          .explanation =
              "A switch port above a GPU redirects the requests that are meant for other devices on that "
              "switch, so GPUDirect and peer-to-peer transfers go through the CPU, or hang. This is checked "
              "where the GPU shares that switch with a rail, or with a GPU that it has no NVLink to. Only "
              "root can read the setting. Virtual machines need ACS. In a log, this is RCCL's warning that "
              "the kernel lacks `iommu=pt`.",
          .check = check_acs,
          .consequences = {ids::perf_below_expected},
          .check_events = check_iommu_warning,
          .blames_host = true};
}

}  // namespace ncclbench::diagnose::rules
