#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

Findings check_not_one_job(const analysis::ReportIndex& report_index) {
  const analysis::Events& stated = report_index.events(ids::launch_not_one_job);
  if (report_index.report.is_sweep() && !stated.empty() && stated.front()->weight == Weight::drag) {
    return {{.severity = Severity::warning,
             .summary = "each task tests only its own GPUs, and nothing is measured between the tasks",
             .evidence = {{Grade::observed, stated.front()->text}},
             .fix = report_index.report.launcher == "srun"
                        ? "to test them together: srun --mpi=pmix ..."
                        : "to test them together, launch with the mpiexec of this program's MPI"}};
  }
  const analysis::Events& lone = report_index.events(logged::lone_rank);
  const bool several_alone = lone.size() > 1 || !analysis::detail_of(lone, "times").empty();
  return from_events(report_index, several_alone ? logged::lone_rank : ids::launch_not_one_job,
                     "the processes were started as separate jobs of one rank each",
                     report_index.report.launcher == "srun"
                         ? "srun --mpi=pmix ... (srun --mpi=list shows what this Slurm offers)"
                         : "launch with the mpiexec of the MPI that the program was built with "
                           "(ldd PROGRAM | grep libmpi), or a PyTorch script with torchrun");
}

}  // namespace

Rule launch_not_one_job() {
  return {.id = ids::launch_not_one_job,
          .title = "The ranks were started as separate jobs",
          .explanation =
              "The launcher started several processes, but each one's MPI sees only itself, so every figure "
              "would be that of one rank. The program and the launcher come from different MPIs, or the "
              "launcher offers no process interface that this MPI supports.",
          .check = check_not_one_job};
}

}  // namespace ncclbench::diagnose::rules
