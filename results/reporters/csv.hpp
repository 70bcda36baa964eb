#pragma once

#include <string>
#include <vector>

#include "results/compare/comparison.hpp"

namespace ncclbench::reporters {

/// A line for each row, and one for a run that has none.
std::string render_csv(const std::vector<Report>& reports);

/// A line for each size of each configuration.
std::string render_csv(const compare::Comparison& comparison);

}  // namespace ncclbench::reporters
