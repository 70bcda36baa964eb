#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::rules {
namespace {

Findings check_no_gpu(const Cluster& cluster) {
  const std::string summary = "no GPU can be used";
  const std::string fix =
      "docker run --gpus all ..., srun --gpus-per-node=N ..., or nvidia.com/gpu in a pod's limits. Outside a "
      "container, see that nvidia-smi works" +
      std::string(cluster.report.kind == "explain" ? ""
                                                   : ". To measure host memory instead, pass --backend mpi");
  const Events& signs = cluster.events("container.no-gpu");
  const Events& driver = cluster.events("gpu.driver-mismatch");
  // PyTorch says that there is no GPU whatever has kept CUDA from starting.
  if (mentioning(driver, {"insufficient", "no kernel image"}).size() < driver.size() ||
      !cluster.events("gpu.fabric-manager").empty() || !cluster.events("gpu.hardware").empty()) {
    if (mentioning(signs, {"driver was not detected", "libcuda", "no nvidia driver"}).empty()) return {};
  }
  if (signs.empty() || driver.empty()) return from_events(cluster, signs, summary, fix);
  // Where there is no driver, CUDA calls it insufficient.
  Finding finding{.severity = Severity::error, .summary = summary, .fix = fix};
  for (const Event* sign : signs) accuse(finding, *sign);
  return {finding};
}

}  // namespace

Rule container_no_gpu() {
  return {.id = "container.no-gpu",
          .title = "The process has no GPU",
          .explanation =
              "CUDA finds no driver or no device. In a container that means that it was started without the "
              "GPUs; CUDA's own message for that is that the driver is insufficient. ncclbench does not fall "
              "back to the processors, since their figures would pass for the GPUs'.",
          .check = check_no_gpu,
          .consequences = {"gpu.driver-mismatch", "launch.library-missing", "gpu.duplicate"}};
}

}  // namespace ncclbench::rules
