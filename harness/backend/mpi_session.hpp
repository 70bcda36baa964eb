#pragma once

#include <string>

namespace ncclbench::backend {

/// MPI between MPI_Init and `finalize`. Its errors come back as exceptions.
class MpiSession {
 public:
  /// Sets what MPI reads from the environment. Call it before any thread starts.
  static void prepare();

  /// With `as_singleton`, Slurm is hidden from MPI, which would abort in a step that offers it no PMI.
  explicit MpiSession(bool as_singleton = false);

  /// Needs every process, so a destructor must not do it.
  void finalize();

  int rank() const { return rank_; }
  int size() const { return size_; }

 private:
  int rank_ = 0;
  int size_ = 1;
};

/// "Open MPI v4.1.4".
std::string mpi_version();

/// Whether MPI is known not to take pointers to CUDA memory.
bool mpi_lacks_cuda();

[[noreturn]] void throw_mpi_error(int result, const char* call);

inline void check_mpi(int result, const char* call) {
  if (result != 0) throw_mpi_error(result, call);
}

}  // namespace ncclbench::backend

/// Calls an MPI function, and throws with its name if it fails.
#define NCCLBENCH_MPI(function, ...) ncclbench::backend::check_mpi(function(__VA_ARGS__), #function)
