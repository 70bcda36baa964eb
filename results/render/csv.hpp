#pragma once

#include <string>
#include <vector>

#include "results/compare/comparison.hpp"

namespace ncclbench {

/// A line for each row, and one for a run that has none.
std::string render_csv(const std::vector<Report>& reports);

/// A line for each size of each configuration.
std::string render_csv(const Comparison& comparison);

}  // namespace ncclbench
