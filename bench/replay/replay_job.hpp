#pragma once

#include "harness/runtime/context.hpp"
#include "results/traces/gradients.hpp"

namespace ncclbench::replay {

struct ReplayPlan {
  std::vector<std::string> paths;
  traces::ExchangeRequest exchanges;
  measure::TimingOptions method;
  std::string trace_dir;
  std::string report_file;  // which must be none of the traces
};

/// The work of `ncclbench replay`. Only the first process reads the traces, and only there is `show_start`
/// called.
void run_replay(runtime::Context& context, const ReplayPlan& plan,
                const std::function<void(const Report&)>& show_start);

}  // namespace ncclbench::replay
