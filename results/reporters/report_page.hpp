#pragma once

#include <vector>

#include "results/model/report.hpp"
#include "results/reporters/page.hpp"

namespace ncclbench::reporters {

/// The runs side by side, unjudged.
Page report_page(const std::vector<Report>& reports);

/// A report's label or, where it has none, "run 3" for the third.
std::string label_of(const std::vector<Report>& reports, std::size_t place);

}  // namespace ncclbench::reporters
