#include "harness/runtime/launcher_detection.hpp"

#include <array>

#include "harness/os/environment.hpp"
#include "results/common/text.hpp"

namespace ncclbench::runtime {

bool offers_pmi() { return !os::environment({"PMIX_RANK", "PMI_RANK", "PMI_FD", "PMI_PORT"}).empty(); }

Launcher detect_launcher() {
  struct Signs {
    const char* name;
    const char* size;
    const char* rank;
    bool applies;
  };
  const bool in_mpijob = !os::environment({"K_MPI_JOB_ROLE"}).empty();
  const bool in_step = !os::environment({"SLURM_STEP_NUM_TASKS"}).empty();
  // The innermost launcher first. SLURM_NTASKS would also be set in a batch script, and `srun --pty` is a
  // shell.
  const std::array launchers{
      Signs{in_mpijob ? "mpijob" : "mpiexec", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", true},
      Signs{"torchrun", "WORLD_SIZE", "RANK", !os::environment({"TORCHELASTIC_RUN_ID"}).empty()},
      Signs{"mpich", "PMI_SIZE", "PMI_RANK", !in_step || !os::environment({"MPI_LOCALNRANKS"}).empty()},
      Signs{"srun", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", os::environment({"SLURM_PTY_PORT"}).empty()},
  };

  Launcher found{.job_id = os::environment({"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "TRAINING_JOB_NAME"})};
  for (const Signs& signs : launchers) {
    const int size = parse_number<int>(os::environment({signs.size})).value_or(0);
    const int rank = parse_number<int>(os::environment({signs.rank})).value_or(0);
    if (signs.applies && rank >= 0 && rank < size) return {signs.name, rank, size, signs.size, found.job_id};
  }
  return found;
}

}  // namespace ncclbench::runtime
