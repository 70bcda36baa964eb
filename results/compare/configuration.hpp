#pragma once

#include <vector>

#include "results/compare/series.hpp"

namespace ncclbench::compare {

/// A configuration by itself: its status, curves, summary and traffic. `series` is `series_of(runs)`.
Configuration describe_configuration(const RunSet& runs, const std::vector<Series>& series);

/// One run as a configuration of one launch, so that it is drawn and exported like one.
Configuration describe_run(const Report& report);

}  // namespace ncclbench::compare
