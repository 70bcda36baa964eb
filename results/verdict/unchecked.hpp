#pragma once

#include <string>
#include <vector>

#include "results/analysis/report_index.hpp"

namespace ncclbench::verdict {

/// What an acceptance test could not check, so that a pass is not read as more than it is.
std::vector<std::string> list_unchecked(const analysis::ReportIndex& report_index);

}  // namespace ncclbench::verdict
