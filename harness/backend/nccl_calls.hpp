#pragma once

#include "harness/backend/communicator.hpp"
#include "harness/backend/nccl_library.hpp"

namespace ncclbench::backend {

/// One rank of a NCCL communicator.
struct NcclRank {
  Device* device;
  NcclLibrary::Stream stream;
  NcclLibrary::Comm comm;
  int rank;
  int ranks;
};

/// Why this release cannot run the operation on these ranks, or an empty string.
std::string nccl_unsupported_reason(const NcclLibrary& nccl, const CollectiveArgs& operation, int ranks,
                                    int compute_capability);

/// Whether the operation is made of sends and receives, which must share a group.
bool needs_nccl_group(const NcclLibrary& nccl, Collective collective);

/// Queues any collective but the hypercube, whose steps each need a group of their own.
void queue_collective(const NcclLibrary& nccl, const NcclRank& self, const CollectiveArgs& operation,
                      BufferPair operands);

void queue_hypercube_step(const NcclLibrary& nccl, const NcclRank& self, const CollectiveArgs& operation,
                          std::byte* output, int distance);

}  // namespace ncclbench::backend
