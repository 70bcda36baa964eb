#include "results/diagnose/evidence.hpp"
#include "results/diagnose/fixes.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

Findings check_fabric_manager(const analysis::ReportIndex& report_index) {
  return from_events(
      report_index, ids::gpu_fabric_manager, "the NVSwitch fabric is not ready",
      "systemctl restart nvidia-fabricmanager, and check that its version matches the driver's" +
          (analysis::mentioning(report_index.events(ids::gpu_fabric_manager), {"nvls"}).empty()
               ? ""
               : "\nuntil the GPUs can be reset: " +
                     launch_with(report_index.report, {{"NCCL_NVLS_ENABLE", "0"}})));
}

}  // namespace

Rule gpu_fabric_manager() {
  return {.id = ids::gpu_fabric_manager,
          .title = "The NVSwitch fabric is not ready",
          .explanation =
              "On a machine with NVSwitches CUDA does not start, with error 802, until Fabric Manager has "
              "set the switches up. Its version must match the driver's.",
          .check = check_fabric_manager,
          .consequences = {ids::gpu_p2p},
          .blames_host = true};
}

}  // namespace ncclbench::diagnose::rules
