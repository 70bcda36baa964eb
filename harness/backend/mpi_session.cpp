#include "harness/backend/mpi_session.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <mpi.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <stdexcept>

#include "results/common/text.hpp"

namespace ncclbench::backend {

void MpiSession::prepare() {
  // When a peer dies, Open MPI 5 aborts the survivors at once. This leaves them time to write the report.
  ::setenv("OMPI_MCA_opal_abort_delay", "5", 0);
}

MpiSession::MpiSession(bool as_singleton) {
  std::map<std::string, std::string> hidden;
  for (char** entry = environ; as_singleton && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (text.starts_with("SLURM_"))
      hidden.emplace(text.substr(0, text.find('=')), text.substr(text.find('=') + 1));
  }
  for (const auto& [variable, value] : hidden) ::unsetenv(variable.c_str());
  // Only this thread calls MPI. Asking for MPI_THREAD_FUNNELED would say so, but turns on Open MPI 4's locks,
  // which add half to the latency of small messages.
  NCCLBENCH_MPI(MPI_Init, nullptr, nullptr);
  for (const auto& [variable, value] : hidden) ::setenv(variable.c_str(), value.c_str(), 1);
  NCCLBENCH_MPI(MPI_Comm_set_errhandler, MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  NCCLBENCH_MPI(MPI_Comm_rank, MPI_COMM_WORLD, &rank_);
  NCCLBENCH_MPI(MPI_Comm_size, MPI_COMM_WORLD, &size_);
}

void MpiSession::finalize() { check_mpi(MPI_Finalize(), "MPI_Finalize"); }

std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  NCCLBENCH_MPI(MPI_Get_library_version, text.data(), &length);
  return fmt::format("{}", fmt::join(split(split(text.data(), ",\n").at(0), " \t"), " "));
}

bool mpi_lacks_cuda() {
  // An extension, so it is looked up and not linked.
  const auto query = reinterpret_cast<int (*)()>(::dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support"));
  return query != nullptr && query() == 0;
}

void throw_mpi_error(int result, const char* call) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(result, text.data(), &length);
  throw std::runtime_error(fmt::format("{} failed: {}", call, text.data()));
}

}  // namespace ncclbench::backend
