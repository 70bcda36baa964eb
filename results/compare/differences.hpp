#pragma once

#include <string>
#include <vector>

#include "results/compare/series.hpp"

namespace ncclbench::compare {

/// What could bear on a configuration's figures, the likeliest cause of a change first. Each has one value;
/// where ranks or launches disagree, it lists theirs.
std::vector<Difference> setup_of(const std::vector<Report>& reports);

/// The facts that are not the same everywhere. A fact that only one configuration's files record is no
/// difference, but a setting that only one has is.
std::vector<Difference> differences_between(const std::vector<const RunSet*>& configurations);

/// "nccl version: 2.21.5 -> 2.22.3", from one configuration to another. Empty where those two agree.
std::string describe_difference(const Difference& difference, std::size_t from, std::size_t to);

}  // namespace ncclbench::compare
