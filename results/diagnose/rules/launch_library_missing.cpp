#include "results/diagnose/evidence.hpp"
#include "results/diagnose/fixes.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::rules {
namespace {

Findings check_library_missing(const Cluster& cluster) {
  return from_events(
      cluster, "launch.library-missing",
      detail_of(cluster.events("launch.library-missing"), "library", "a shared library") +
          " cannot be loaded",
      "install it there, or pass its folder on: " +
          launch_with(cluster.report, {{"LD_LIBRARY_PATH", "/path/to/lib"}}) +
          (cluster.report.kind == "explain" ? "" : "\nFor NCCL, --nccl-lib /path/to/libnccl.so.2 works too"));
}

}  // namespace

Rule launch_library_missing() {
  return {.id = "launch.library-missing",
          .title = "A shared library is missing",
          .explanation =
              "The loader cannot find a library on some hosts. A remote rank does not get the "
              "`LD_LIBRARY_PATH` of the shell that runs `mpiexec` unless `-x` passes it on.",
          .check = check_library_missing,
          .consequences = {"launch.daemon"}};
}

}  // namespace ncclbench::rules
