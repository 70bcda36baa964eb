#pragma once

#include "harness/measure/comm_group.hpp"
#include "results/reporters/profiler_trace.hpp"

namespace ncclbench::measure {

struct CallToTrace {
  CommGroup* group;
  TestCase call;
  Seconds time;  // as measured, and the same on every process
};

/// Makes each call a few more times, one by one, and returns what this process's ranks saw. Of more than
/// 1,000 calls it takes an even choice.
std::vector<reporters::RankTrace> trace_calls(const bootstrap::BootstrapGroup& world,
                                              const std::vector<int>& on_this_host,
                                              const std::vector<CallToTrace>& calls);

}  // namespace ncclbench::measure
