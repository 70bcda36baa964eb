#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "harness/runtime/context.hpp"

namespace ncclbench::accept {

struct AcceptPlan {
  std::optional<std::uint64_t> bytes;  // unknown: to suit the baseline, or else the network
  std::optional<int> rounds;
  Seconds duration{0};
  // Of these, only the first process's count.
  std::vector<GroupTest> baseline;
  Fabric fabric;
};

/// Called on the first process only.
struct AcceptDisplay {
  std::function<void(const Report&)> start;
  std::function<void(const std::string& time, const std::string& step, std::span<const GroupTest>)> tests;
};

/// The work of `ncclbench accept`. It records tests in the report, from which the verdicts follow.
void run_acceptance(runtime::Context& context, const AcceptPlan& plan, const AcceptDisplay& display);

}  // namespace ncclbench::accept
