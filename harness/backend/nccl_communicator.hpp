#pragma once

#include <memory>
#include <vector>

#include "harness/backend/nccl_calls.hpp"

namespace ncclbench {

/// Gives each rank its `comm`, in one NCCL group. Returns when the whole communicator has met.
void connect_nccl_ranks(const NcclLibrary& nccl, const NcclId& id, std::span<NcclRank> ranks);

/// `compute_capability` is that of the oldest GPU in the communicator.
std::unique_ptr<Communicator> make_nccl_communicator(const NcclLibrary& nccl, std::vector<NcclRank> ranks,
                                                     int compute_capability);

}  // namespace ncclbench
