#pragma once

#include <memory>
#include <vector>

#include "harness/backend/communicator.hpp"

namespace ncclbench::backend {

/// A communicator of these processes. The others take no part, so a dead host can be left out.
std::unique_ptr<Communicator> make_mpi_communicator(const std::vector<int>& processes, Device& device);

}  // namespace ncclbench::backend
