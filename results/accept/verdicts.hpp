#pragma once

#include <string>
#include <vector>

#include "results/accept/blame.hpp"
#include "results/diagnose/cluster.hpp"

namespace ncclbench {

/// What an acceptance test's measurements come to. It points into the report, and into itself.
class Judgement {
 public:
  explicit Judgement(const Cluster& cluster);
  Judgement(const Judgement&) = delete;

  std::vector<std::string> hosts_with(HostResult result) const;

  const Yardstick yardstick;
  const std::vector<Link> links;
  Blame blame;
  std::vector<HostVerdict> verdicts;  // in the order of the report's hosts
};

/// Fills in `Report::verdicts`. A host that a run's early end is blamed on fails.
void enter_verdicts(Report& report);

}  // namespace ncclbench
