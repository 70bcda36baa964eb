#include "harness/bootstrap/mpi_transport.hpp"

#include <mpi.h>

#include "harness/backend/mpi_session.hpp"

namespace ncclbench::bootstrap {
namespace {

constexpr int control_tag = 1;  // MPI_Comm_create_group has 0

}  // namespace

void MpiTransport::send(int to, const std::string& message) {
  NCCLBENCH_MPI(MPI_Send, message.data(), static_cast<int>(message.size()), MPI_BYTE, to, control_tag,
                MPI_COMM_WORLD);
}

std::string MpiTransport::receive(int from) {
  MPI_Status status;
  int size = 0;
  NCCLBENCH_MPI(MPI_Probe, from, control_tag, MPI_COMM_WORLD, &status);
  NCCLBENCH_MPI(MPI_Get_count, &status, MPI_BYTE, &size);
  std::string message(static_cast<std::size_t>(size), '\0');
  NCCLBENCH_MPI(MPI_Recv, message.data(), size, MPI_BYTE, from, control_tag, MPI_COMM_WORLD,
                MPI_STATUS_IGNORE);
  return message;
}

}  // namespace ncclbench::bootstrap
