#include "results/diagnose/evidence.hpp"
#include "results/diagnose/fixes.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

Findings check_imex(const analysis::ReportIndex& report_index) {
  return from_events(report_index, ids::gpu_imex, "NVLink joins the hosts, but IMEX does not work",
                     "nvidia-imex-ctl -N must show every host as READY, and /dev/nvidia-caps-imex-channels "
                     "must hold a channel where the ranks run\nuntil then, run over the slower network: " +
                         launch_with(report_index.report, {{"NCCL_MNNVL_ENABLE", "0"}}));
}

}  // namespace

Rule gpu_imex() {
  return {.id = ids::gpu_imex,
          .title = "NVLink between hosts cannot share memory",
          .explanation =
              "The hosts are in one NVLink domain, but the process cannot use the IMEX service or its "
              "channel device, through which GPUs of different hosts share memory.",
          .check = check_imex,
          .consequences = {ids::gpu_fabric_manager, ids::gpu_p2p, ids::run_hang, ids::run_error},
          .blames_host = true};
}

}  // namespace ncclbench::diagnose::rules
