#pragma once

#include "harness/measure/sequence.hpp"
#include "harness/runtime/benchmark_runner.hpp"
#include "results/traces/gradients.hpp"

namespace ncclbench::replay {

/// Sums up one step's gradients as the frameworks do, with their copies into and out of a shared buffer.
/// The gradients lie in the input buffer of `world`, and are packed into its output buffer.
class GradientExchange {
 public:
  /// Connects the groups that the workload's exchanges need, and records why any of them is skipped.
  GradientExchange(runtime::BenchmarkRunner& runner, measure::CommGroup& world,
                   std::vector<traces::Tensor> gradients, Workload& workload, std::uint64_t max_bytes);

  /// What each buffer of `world` must hold.
  std::uint64_t buffer_bytes() const { return buffer_bytes_; }

  void measure(Exchange& exchange, const measure::TimingOptions& method);

 private:
  void connect_hosts(runtime::BenchmarkRunner& runner);

  std::vector<measure::ReplayOp> ops_of(const Exchange& exchange) const;
  void add_bucket(std::vector<measure::ReplayOp>& ops, const traces::Bucket& bucket,
                  traces::Strategy strategy) const;
  void add_sum(std::vector<measure::ReplayOp>& ops, std::uint64_t count, traces::Strategy strategy) const;
  measure::ReplayOp call(const measure::CommGroup& group, Collective collective, std::uint64_t count,
                         backend::BufferPair operands) const;
  std::vector<WrongValues> check(std::span<const measure::ReplayOp> ops);

  const measure::LocalRank& local_rank() const { return world_.threads()[0].local_ranks[0]; }
  kernels::Elements elements_of(std::size_t tensor) const;

  measure::CommGroup& world_;
  const std::vector<traces::Tensor> gradients_;
  const traces::Packing packing_;
  Datatype datatype_ = Datatype::float32;  // that stands for all of theirs
  std::vector<std::uint64_t> offsets_;     // of each gradient, and of the end
  std::uint64_t buffer_bytes_ = 0;
  measure::CommGroup* within_host_ = nullptr;
  measure::CommGroup* across_hosts_ = nullptr;  // the ranks with this one's place on their hosts
  bool hosts_are_even_ = true;
};

}  // namespace ncclbench::replay
