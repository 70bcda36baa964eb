#include <fmt/format.h>

#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"
#include "results/predict/name_filter.hpp"

namespace ncclbench::diagnose::rules {
namespace {

Findings check_duplicate_gpu(const analysis::ReportIndex& report_index) {
  std::map<std::pair<std::string, std::string>, std::vector<const Process*>> users;
  for (const Process& process : report_index.report.processes) {
    for (const Gpu& gpu : process.gpus) {
      const bool may_share = value_of(process.settings, "NCCL_MULTI_RANK_GPU_ENABLE") == "1" &&
                             !predict::has_nccl_before(30, process);
      if (!gpu.uuid.empty() && !may_share)
        users[{gpu.uuid, value_of(process.settings, "NCCL_HOSTID")}].push_back(&process);
    }
  }
  Finding finding{.severity = report_index.report.uses_nccl() ? Severity::error : Severity::warning,
                  .fix =
                      "start one process for each GPU, and let each see either all of the host's GPUs or one "
                      "of its own (CUDA_VISIBLE_DEVICES, NCCL_TESTS_DEVICE, srun --gpus-per-node)"};
  for (const auto& [gpu, processes] : users) {
    if (processes.size() < 2) continue;
    Finding sharers;
    for (const Process* process : processes) {
      add_culprit_process(sharers, report_index, *process);
      add_culprit_process(finding, report_index, *process);
    }
    add_evidence(finding, Grade::observed, fmt::format("{} is used by {}", gpu.first, culprits_of(sharers)));
  }
  if (finding.evidence.empty()) return {};
  finding.summary = culprits_of(finding) + " share GPUs";
  return {finding};
}

Findings check_logged_duplicate_gpu(const analysis::ReportIndex& report_index) {
  return from_variants(report_index, ids::gpu_duplicate,
                       {{{"ordinal", "invalid number of gpus"},
                         "there are more ranks than visible GPUs",
                         "start one process for each GPU that nvidia-smi -L and CUDA_VISIBLE_DEVICES show "
                         "where the ranks run"},
                        {{},
                         "several ranks use the same GPU",
                         "start one process for each GPU, and have each select its own GPU before its first "
                         "collective: torch.cuda.set_device(local_rank), or cudaSetDevice"}});
}

}  // namespace

Rule gpu_duplicate() {
  return {.id = ids::gpu_duplicate,
          .title = "Several ranks have the same GPU",
          .explanation =
              "NCCL refuses two ranks on one GPU. GPUs are told apart by UUID, because a launcher that binds "
              "GPUs shows each rank its own GPU as device 0. Ranks that have different values of "
              "`NCCL_HOSTID` count as different nodes, and may share a GPU. From NCCL 2.30, ranks that set "
              "`NCCL_MULTI_RANK_GPU_ENABLE=1` may also share one.",
          .check = check_duplicate_gpu,
          .consequences = {ids::run_hang, ids::run_error, ids::gpu_out_of_memory},
          .check_events = check_logged_duplicate_gpu};
}

}  // namespace ncclbench::diagnose::rules
