#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

Findings check_out_of_memory(const analysis::ReportIndex& report_index) {
  return from_events(
      report_index, ids::gpu_out_of_memory, "a GPU ran out of memory",
      "nvidia-smi --query-compute-apps=gpu_bus_id,pid,used_memory --format=csv shows leftover processes, and "
      "ranks that also use GPU 0. Otherwise lower the batch or message size, and leave NCCL about 1 GB");
}

}  // namespace

Rule gpu_out_of_memory() {
  return {.id = ids::gpu_out_of_memory,
          .title = "A GPU has no memory left",
          .explanation =
              "An allocation on the GPU failed. NCCL allocates late, at a communicator's first use of each "
              "algorithm, so its allocation is often the one that fails, and it reports that as an unhandled "
              "CUDA error. The other ranks then lose their peer or time out.",
          .check = check_out_of_memory};
}

}  // namespace ncclbench::diagnose::rules
