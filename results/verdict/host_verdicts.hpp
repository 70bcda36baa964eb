#pragma once

#include <string>
#include <vector>

#include "results/analysis/report_index.hpp"
#include "results/verdict/fault_isolation.hpp"

namespace ncclbench::verdict {

/// What an acceptance test's measurements come to. It points into the report, and into itself.
class HostVerdicts {
 public:
  explicit HostVerdicts(const analysis::ReportIndex& cluster);
  HostVerdicts(const HostVerdicts&) = delete;

  std::vector<std::string> hosts_with(HostResult result) const;

  const Thresholds thresholds;
  const std::vector<Link> links;
  FaultIsolation isolation;
  std::vector<HostVerdict> verdicts;  // in the order of the report's hosts
};

}  // namespace ncclbench::verdict
