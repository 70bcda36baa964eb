#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "results/analysis/rails.hpp"
#include "results/analysis/states.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

Findings check_hardware(const analysis::ReportIndex& report_index) {
  const analysis::Events& events = report_index.events(ids::gpu_hardware);
  const std::string address = analysis::detail_of(events, "gpu");
  const auto xid =
      std::ranges::find_if(events, [](const Event* event) { return event->details.contains("xid"); });
  const std::string gpu = address.empty() ? "a GPU" : "the GPU at " + address;
  return from_events(
      report_index, events,
      xid == events.end() ? gpu + " is faulty"
                          : fmt::format("{} reports Xid {} ({})", gpu, (*xid)->details.at("xid"),
                                        value_of((*xid)->details, "code")),
      fmt::format(
          "dmesg | grep -i xid; nvidia-smi -q -d ECC,ROW_REMAPPER; then reset that GPU (nvidia-smi -r -i {}) "
          "or drain the host",
          address.empty() ? "PCI_ADDRESS" : shell_word(address + (contains(address, ".") ? "" : ".0"))));
}

/// By model, the number of NVLinks that at least half of the GPUs have.
std::map<std::string, int> usual_nvlinks(const Report& report) {
  std::map<std::string, std::vector<int>> counts;
  for (const Process& process : report.processes) {
    for (const GpuHealth& gpu : process.gpu_health) {
      if (gpu.nvlinks) counts[gpu.name].push_back(*gpu.nvlinks);
    }
  }
  std::map<std::string, int> usual;
  for (auto& [model, all] : counts) {
    std::ranges::sort(all);
    usual[model] = all[all.size() / 2];
  }
  return usual;
}

std::vector<std::string> defects_among_similar_gpus(const GpuHealth& gpu, int due_nvlinks) {
  std::vector<std::string> defects = analysis::defects_of(gpu);
  if (gpu.nvlinks.value_or(due_nvlinks) < due_nvlinks)
    defects.push_back(
        fmt::format("{} active NVLinks, while similar GPUs have {}", *gpu.nvlinks, due_nvlinks));
  return defects;
}

Findings check_gpu_health(const analysis::ReportIndex& report_index) {
  if (!report_index.events(ids::gpu_hardware).empty()) return {};
  std::map<std::string, int> usual = usual_nvlinks(report_index.report);
  Finding finding{
      .fix =
          "nvidia-smi -q -d PERFORMANCE,ECC,ROW_REMAPPER; nvidia-smi nvlink -s; dmesg | grep -i "
          "xid. If the GPU is throttled, check its cooling and power supply. If its link is "
          "narrow, reseat it. Otherwise reset the GPU (nvidia-smi -r -i PCI_ADDRESS) or drain the host"};
  for (const Process& process : report_index.report.processes) {
    for (const GpuHealth& gpu : process.gpu_health) {
      const std::vector<std::string> defects = defects_among_similar_gpus(gpu, usual[gpu.name]);
      if (defects.empty()) continue;
      add_culprit_process(finding, report_index, process);
      const std::string title = gpu.pci_address.empty() ? gpu.name : "the GPU at " + gpu.pci_address;
      add_evidence(finding, Grade::observed,
                   fmt::format("{} on {}: {}", title, process.host, fmt::join(defects, "; ")));
      if (!gpu.fault.empty() && analysis::stage_of(report_index.report) == analysis::Stage::failed)
        finding.severity = Severity::error;
    }
  }
  for (const Host& host : report_index.report.hosts) {
    for (const PciDevice* gpu : analysis::gpus_in_use(report_index, host)) {
      const PciLink* link = analysis::degraded_link(*gpu);
      if (link == nullptr) continue;
      finding.hosts.push_back(host.name);
      add_evidence(finding, Grade::observed,
                   fmt::format("the GPU at {} on {}: {}", gpu->address, host.name,
                               analysis::describe_pci_link(*link)));
    }
  }
  if (finding.hosts.empty()) return {};
  finding.summary = "a GPU is slowed or faulty" + on_hosts(finding.hosts);
  return {finding};
}

}  // namespace

Rule gpu_hardware() {
  return {.id = ids::gpu_hardware,
          .title = "A GPU is faulty",
          .explanation =
              "CUDA or the driver reports a fault of the device itself; or a GPU is throttled because of "
              "heat or its power supply, has fewer NVLinks or PCIe lanes than it should, or had new "
              "uncorrectable errors. A GPU that is idle or at its power cap is not faulty.",
          .check = check_gpu_health,
          .consequences = {ids::gpu_p2p, ids::run_hang, ids::run_error, ids::run_straggler,
                           ids::perf_below_expected},
          .check_events = check_hardware,
          .blames_host = true};
}

}  // namespace ncclbench::diagnose::rules
