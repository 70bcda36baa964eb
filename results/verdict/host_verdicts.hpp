#pragma once

#include <string>
#include <vector>

#include "results/analysis/report_index.hpp"
#include "results/verdict/fault_isolation.hpp"
#include "results/verdict/uplinks.hpp"

namespace ncclbench::verdict {

/// The result of an acceptance test for each host: pass, fail or unclear, with the reasons. It checks every
/// test against the `Thresholds`, and then finds the fewest hosts or links that explain the bad tests. It
/// holds pointers into the report and into itself, so the report must outlive it.
class HostVerdicts {
 public:
  /// A finding that blames a host fails it or, if it is a guess, leaves it unclear.
  explicit HostVerdicts(const analysis::ReportIndex& report_index, const Findings& blames = {});
  HostVerdicts(const HostVerdicts&) = delete;

  std::vector<std::string> hosts_with(HostResult result) const;

  const Thresholds thresholds;
  const std::vector<Link> links;
  const std::vector<Slowdown> slowdowns;
  UplinkVerdicts uplinks;
  FaultIsolation isolation;
  std::vector<HostVerdict> verdicts;  // in the order of the report's hosts
};

/// A bad link that no host's fault explains leaves its hosts unclear. So code that looks for such links can
/// ask this first, which is much cheaper than working out the verdicts again.
bool has_unclear_host(const Report& report);

}  // namespace ncclbench::verdict
