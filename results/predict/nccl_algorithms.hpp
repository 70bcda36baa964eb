#pragma once

#include <string_view>

#include "results/model/collective.hpp"

namespace ncclbench::predict {

/// Whether a value of NCCL_ALGO lets a collective use an algorithm. The value is a list such as "Ring,Tree"
/// or
/// "^NVLS", which lists for single collectives may follow: "ring;allreduce:tree". An empty value allows all.
bool nccl_algo_allows(std::string_view setting, Collective collective, std::string_view algorithm);

/// Whether it allows any algorithm that NCCL has for the collective. Sends and receives need none.
bool nccl_algo_allows_any(std::string_view setting, Collective collective);

/// Whether it allows Ring or Tree for all_reduce. Only those two work on every set of ranks.
bool nccl_algo_allows_ring_or_tree(std::string_view setting);

}  // namespace ncclbench::predict
