#pragma once

#include <string>
#include <vector>

#include "results/compare/series.hpp"
#include "results/readers/read.hpp"

namespace ncclbench::compare {

std::vector<Report> all_reports(readers::Input input);

/// The label that all of the reports have, or an empty string.
std::string shared_label(const std::vector<Report>& reports);

/// A configuration for each input, under the first of these that tells it from the others: its reports'
/// label, its short name, its path, its path and place.
std::vector<RunSet> run_sets_of(std::vector<readers::Input> inputs);

}  // namespace ncclbench::compare
