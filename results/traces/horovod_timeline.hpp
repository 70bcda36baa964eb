#pragma once

#include <string_view>

#include "results/traces/trace.hpp"

namespace ncclbench::traces {

/// Reads the timeline that Horovod's first rank writes. Each tensor is a process there, whose spans nest:
/// its negotiation, and then its collective with the activities inside.
class HorovodTimeline {
 public:
  void read(std::string_view name, std::string_view json);
  Trace finish();

 private:
  struct OpenSpan {
    std::string name;
    double start_us;
  };

  struct TensorState {
    std::vector<OpenSpan> open;
    std::vector<std::pair<int, double>> ready;  // the ranks so far in this negotiation, and when
    std::optional<Tensor> gradient;
    double first_reduced_us = 0;
    int reductions = 0;
  };

  void begin_span(TensorState& tensor, std::string_view name, double time_us);
  void end_span(TensorState& tensor, double time_us, const std::optional<Tensor>& output);
  void add_waits(const std::vector<std::pair<int, double>>& ready);
  void add_steps_and_gradients();
  void turn_outputs_to_inputs();

  Trace trace_{.format = "horovod", .rank = 0};
  std::map<std::string, TensorState> tensors_;
  std::map<int, RankWait> waits_;
  int in_library_ = 0;  // tensors; fused ones are there together
  double entered_library_us_ = 0;
  std::size_t negotiations_ = 0;
  std::size_t marked_negotiations_ = 0;  // a cached one names no ranks
  bool is_training_ = false;
  bool fused_ = false;
};

}  // namespace ncclbench::traces
