#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::rules {
namespace {

Findings check_run_as_root(const Cluster& cluster) {
  return from_events(cluster, "launch.run-as-root", "mpiexec refuses to run as root",
                     "mpiexec --allow-run-as-root ..., or run as another user");
}

}  // namespace

Rule launch_run_as_root() {
  return {.id = "launch.run-as-root",
          .title = "mpiexec refuses to run as root",
          .explanation =
              "Open MPI refuses to start as root, which is the usual user in a container, unless it is "
              "told that this is meant.",
          .check = check_run_as_root};
}

}  // namespace ncclbench::rules
