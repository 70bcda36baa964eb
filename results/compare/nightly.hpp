#pragma once

#include <string>
#include <vector>

#include "results/compare/compare.hpp"
#include "results/compare/history.hpp"

namespace ncclbench::compare {

struct NightlyOptions {
  CompareOptions compare;
  std::string rebaseline;  // the reason to make tonight the baseline
  std::string now;         // for reports that do not say when they started
};

/// Compares tonight's launches with the recent good nights and with the pinned baseline, and adds them to the
/// history. The result shows the one of the two that tonight does worse against.
Comparison gate_night(History& history, const std::vector<Report>& tonight, const NightlyOptions& options);

/// A night with nothing to compare it with. Unless it has an error, it is the baseline.
Comparison without_baseline(const RunSet& tonight, const Gate& gate);

/// The stand-in for a launch that left no report.
Report never_started(const std::string& file);

}  // namespace ncclbench::compare
