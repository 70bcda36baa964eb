#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

Findings check_run_as_root(const analysis::ReportIndex& report_index) {
  return from_events(report_index, ids::launch_run_as_root, "mpiexec refuses to run as root",
                     "mpiexec --allow-run-as-root ..., or run as another user");
}

}  // namespace

Rule launch_run_as_root() {
  return {.id = ids::launch_run_as_root,
          .title = "mpiexec refuses to run as root",
          .explanation =
              "Open MPI refuses to start as root, which is the usual user in a container, unless "
              "`--allow-run-as-root` is given.",
          .check = check_run_as_root};
}

}  // namespace ncclbench::diagnose::rules
