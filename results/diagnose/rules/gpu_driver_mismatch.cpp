#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::rules {
namespace {

Findings check_driver_mismatch(const Cluster& cluster) {
  return from_events(
      cluster, "gpu.driver-mismatch", "the NVIDIA driver does not suit this CUDA runtime",
      "upgrade the driver (and reboot if it has just been upgraded), or use a build for the "
      "CUDA version that nvidia-smi shows\nif nvidia-smi does not work there: docker run --gpus all ...");
}

}  // namespace

Rule gpu_driver_mismatch() {
  return {.id = "gpu.driver-mismatch",
          .title = "The driver does not suit the CUDA runtime",
          .explanation =
              "The driver is older than the CUDA release that the program or NCCL was built with, or its "
              "kernel module and its libraries come from different releases.",
          .check = check_driver_mismatch,
          .consequences = {"gpu.fabric-manager"}};
}

}  // namespace ncclbench::rules
