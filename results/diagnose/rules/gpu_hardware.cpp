#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::rules {
namespace {

Findings check_hardware(const Cluster& cluster) {
  return from_events(cluster, "gpu.hardware", "a GPU is faulty",
                     "dmesg | grep -i xid; nvidia-smi -q -d ECC,ROW_REMAPPER; then reset the GPU (nvidia-smi "
                     "-r) or drain the host");
}

}  // namespace

Rule gpu_hardware() {
  return {.id = "gpu.hardware",
          .title = "A GPU is faulty",
          .explanation = "CUDA or the driver reports a fault of the device itself.",
          .check = check_hardware,
          .consequences = {"gpu.p2p"}};
}

}  // namespace ncclbench::rules
