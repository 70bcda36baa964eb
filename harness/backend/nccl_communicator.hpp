#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "harness/backend/nccl_calls.hpp"

namespace ncclbench::backend {

/// What is the same for every rank of a communicator.
struct NcclOptions {
  NcclConfig config;
  bool parallel_init = false;  // each thread connects its own ranks
  int compute_capability = 0;  // of the oldest GPU
  std::string algorithms;      // NCCL_ALGO
};

/// The configuration that nccl-tests gives its communicators, without what this release does not know.
/// `cta_policy` is its -x, and `only_sendrecv` says that no other collective will run.
NcclConfig nccl_tests_config(const NcclLibrary& nccl, std::optional<int> cta_policy, bool only_sendrecv);

/// Gives each rank its `comm`, in one NCCL group. Returns when all ranks of the communicator have connected.
void connect_nccl_ranks(const NcclLibrary& nccl, const NcclId& id, NcclConfig config,
                        std::span<NcclRank> ranks);

std::unique_ptr<Communicator> make_nccl_communicator(const NcclLibrary& nccl, std::vector<NcclRank> ranks,
                                                     const NcclOptions& options);

}  // namespace ncclbench::backend
