#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

Findings check_container_start(const analysis::ReportIndex& report_index) {
  return from_variants(
      report_index, ids::container_start,
      {{{"does not span"},
        "the container network does not reach other hosts",
        "name an overlay or a routed bridge as the network, or set network = \"host\""},
       {{"docker: not found", "podman: not found", "command not found"},
        "the container engine is not installed",
        "install it, or name the other one: engine = \"docker\" or \"podman\""},
       {{"permission denied while"},
        "you may not use the container engine",
        "sudo usermod -aG docker $USER, and log in again"},
       {{"daemon running", "cannot connect to"},
        "the container engine is not running",
        "sudo systemctl start docker"},
       {{"no such image", "unable to find image", "image not known", "pull access denied",
         "manifest unknown"},
        "the image is missing",
        "build it there, or copy it: docker save IMAGE | ssh HOST docker load"},
       {{"device driver", "nvidia.com/gpu"},
        "the engine cannot give a container the GPUs",
        "install the NVIDIA Container Toolkit, or take gpus = true out of the plan"},
       {{"/dev/infiniband"},
        "there is no RDMA device to give to the container",
        "modprobe ib_uverbs, or take rdma = true out of the plan"},
       {{"ncclbench-entry", "\"worker\"", "`worker`"},
        "the image does not work as a worker",
        "build it from docker/Dockerfile, or give it docker/ncclbench-entry as its entry point"},
       {{}, "a container does not start", "matrix --dry-run prints the commands, to try them by hand"}});
}

}  // namespace

Rule container_start() {
  return {.id = ids::container_start,
          .title = "A container does not start",
          .explanation =
              "`matrix` could not start or prepare one of its containers. The evidence has the engine's "
              "error message.",
          .check = check_container_start};
}

}  // namespace ncclbench::diagnose::rules
