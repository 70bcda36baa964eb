#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

Findings check_slots(const analysis::ReportIndex& report_index) {
  return from_variants(
      report_index, ids::launch_slots,
      {{{"bind"}, "there are too few CPUs to bind the ranks to", "mpiexec --bind-to none ..."},
       {{"srun", "sbatch"},
        "the step asks for more than the job was given",
        "make srun's --ntasks, --cpus-per-task and --gpus fit the allocation: scontrol show job "
        "$SLURM_JOB_ID"},
       {{},
        "the job has more ranks than its hosts have slots",
        "give each host its slots (-H n1:8,n2:8, or HOST slots=8 in the hostfile), or lower -np; mpiexec "
        "--oversubscribe ... lets ranks share CPUs"}});
}

}  // namespace

Rule launch_slots() {
  return {.id = ids::launch_slots,
          .title = "More ranks are asked for than there are slots",
          .explanation =
              "The launcher has fewer slots than the job has ranks. A host that `-H` names without `:N` has "
              "one slot, and the hosts of a list are separated by commas, not spaces. Binding fails in the "
              "same way where there are fewer cores than ranks.",
          .check = check_slots};
}

}  // namespace ncclbench::diagnose::rules
