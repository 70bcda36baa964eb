#include <fmt/format.h>

#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"
#include "results/diagnose/states.hpp"
#include "results/diagnose/testimony.hpp"
#include "results/support/text.hpp"

namespace ncclbench::rules {
namespace {

/// The lines of drivers that are a major release behind the CUDA that NCCL was built with.
Events outdated_drivers(const Cluster& cluster) {
  if (stage_of(cluster.report) != Stage::failed) return {};
  const std::optional<int> needed = parse_number<int>(detail_of(cluster.events(logged::version), "cuda"));
  Events drivers = cluster.events(logged::driver);
  std::erase_if(
      drivers, [&](const Event* driver) { return parse_number<int>(detail_of({driver}, "cuda")) >= needed; });
  return drivers;
}

Findings check_driver_mismatch(const Cluster& cluster) {
  const Events& stated = cluster.events("gpu.driver-mismatch");
  return from_events(
      cluster, stated.empty() ? outdated_drivers(cluster) : stated,
      "the NVIDIA driver does not suit this CUDA runtime",
      "upgrade the driver (and reboot if it has just been upgraded), or use a build for the "
      "CUDA version that nvidia-smi shows\nif nvidia-smi does not work there: docker run --gpus all ..."
      "\nfor 'no kernel image', rebuild for this GPU (TORCH_CUDA_ARCH_LIST, NVCC_GENCODE)");
}

Findings check_driver_libraries(const Cluster& cluster) {
  Finding finding{.fix =
                      "the driver was upgraded under the running system: reboot, or reload its modules. In a "
                      "container, remove the driver's libraries from the image"};
  for (const Process& process : cluster.report.processes) {
    if (!contains(lower_case(process.nvml_error), "mismatch")) continue;
    blame(finding, cluster, process);
    add_evidence(finding, Grade::declared, fmt::format("NVML on {}: {}", process.host, process.nvml_error));
  }
  if (finding.hosts.empty() || !cluster.events("gpu.driver-mismatch").empty()) return {};
  if (stage_of(cluster.report) == Stage::failed) finding.severity = Severity::error;
  finding.summary =
      "NVIDIA's kernel module and libraries come from different releases" + on_hosts(finding.hosts);
  return {finding};
}

}  // namespace

Rule gpu_driver_mismatch() {
  return {.id = "gpu.driver-mismatch",
          .title = "The driver does not suit the CUDA runtime",
          .explanation =
              "The driver is older than the CUDA release that the program or NCCL was built with, or its "
              "kernel module and its libraries come from different releases.",
          .check = check_driver_libraries,
          .consequences = {"gpu.fabric-manager", "run.error"},
          .check_events = check_driver_mismatch};
}

}  // namespace ncclbench::rules
