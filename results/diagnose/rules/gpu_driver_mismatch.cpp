#include <fmt/format.h>

#include "results/analysis/events.hpp"
#include "results/analysis/states.hpp"
#include "results/analysis/symptoms.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

/// The lines of drivers that are a major release behind the CUDA that NCCL was built with.
analysis::Events outdated_drivers(const analysis::ReportIndex& report_index) {
  if (analysis::stage_of(report_index.report) != analysis::Stage::failed ||
      analysis::merely_ends(report_index.report))
    return {};
  const std::optional<int> needed =
      parse_number<int>(analysis::detail_of(report_index.events(logged::version), "cuda"));
  analysis::Events drivers = report_index.events(logged::driver);
  std::erase_if(drivers, [&](const Event* driver) {
    return parse_number<int>(analysis::detail_of({driver}, "cuda")) >= needed;
  });
  return drivers;
}

Findings check_driver_mismatch(const analysis::ReportIndex& report_index) {
  const analysis::Events& stated = report_index.events(ids::gpu_driver_mismatch);
  Findings findings = from_events(
      report_index, stated.empty() ? outdated_drivers(report_index) : stated,
      "the NVIDIA driver is not compatible with this CUDA runtime",
      "upgrade the driver (and reboot if it has just been upgraded), or use a build for the "
      "CUDA version that nvidia-smi shows\nif nvidia-smi does not work there: docker run --gpus all ...");
  for (Finding& finding : findings) finding.guess |= stated.empty();
  return findings;
}

Findings check_driver_libraries(const analysis::ReportIndex& report_index) {
  Finding finding{.fix =
                      "the driver was upgraded while the system was running: reboot, or reload its modules. "
                      "In a container, remove the driver's libraries from the image"};
  for (const Process& process : report_index.report.processes) {
    if (!contains(lower_case(process.nvml_error), "mismatch")) continue;
    add_culprit_process(finding, report_index, process);
    add_evidence(finding, Grade::declared, fmt::format("NVML on {}: {}", process.host, process.nvml_error));
  }
  if (finding.hosts.empty() || !report_index.events(ids::gpu_driver_mismatch).empty()) return {};
  if (analysis::stage_of(report_index.report) == analysis::Stage::failed) finding.severity = Severity::error;
  finding.summary =
      "NVIDIA's kernel module and libraries come from different releases" + on_hosts(finding.hosts);
  return {finding};
}

}  // namespace

Rule gpu_driver_mismatch() {
  return {.id = ids::gpu_driver_mismatch,
          .title = "The driver is not compatible with the CUDA runtime",
          .explanation =
              "The driver is older than the CUDA release that the program or NCCL was built with, or its "
              "kernel module and its libraries come from different releases.",
          .check = check_driver_libraries,
          .consequences = {ids::gpu_fabric_manager, ids::run_error},
          .check_events = check_driver_mismatch,
          .blames_host = true};
}

}  // namespace ncclbench::diagnose::rules
