#pragma once

#include <array>
#include <span>

#include "results/traces/traced_job.hpp"

namespace ncclbench::traces {

/// Whose rule packs tensors into buffers.
enum class Packing { horovod, ddp };
constexpr std::array<std::string_view, 2> names_of(Packing /*tag*/) { return {"horovod", "ddp"}; }

/// ChainerMN's communicators.
enum class Strategy { naive, flat, hierarchical, two_dimensional };

constexpr std::array<std::string_view, 4> names_of(Strategy /*tag*/) {
  return {"naive", "flat", "hierarchical", "two_dimensional"};
}

/// The ways to exchange gradients that are to be timed.
struct ExchangeRequest {
  std::vector<std::uint64_t> fusion_sizes;
  std::optional<Packing> packing;  // default: DDP's for a PyTorch trace, and else Horovod's
  std::vector<Strategy> strategies;
};

/// Records each exchange in the job, not yet timed, and returns one step's gradients in the order in which
/// they become ready. Throws InputError where the job has none.
std::vector<Tensor> plan_exchanges(TracedJob& job, const ExchangeRequest& request);

/// The places of the tensors that share one all_reduce.
using Bucket = std::vector<std::size_t>;

/// Horovod closes a buffer before the tensor that would overfill it, and DDP after the one that fills it.
/// Neither splits a tensor or mixes types.
std::vector<Bucket> pack_tensors(std::span<const Tensor> tensors, Packing packing, std::uint64_t limit_bytes);

/// The smallest size that is about as fast as the fastest, since small buffers overlap better with the
/// backward pass.
void choose_best_fusion(Workload& workload);

}  // namespace ncclbench::traces
