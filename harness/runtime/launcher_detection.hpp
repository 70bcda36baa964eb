#pragma once

#include <string>

namespace ncclbench::runtime {

/// What the environment says of the program that started this process. It is known before MPI_Init.
struct Launcher {
  std::string name = "none";  // mpiexec, mpijob, srun, mpich, torchrun or none
  int rank = 0;
  int size = 1;
  std::string size_variable;
  std::string job_id;
};

Launcher detect_launcher();

/// Whether the launcher has a process management interface through which MPI could find the other processes.
bool offers_pmi();

}  // namespace ncclbench::runtime
