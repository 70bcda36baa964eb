#pragma once

#include <string>
#include <vector>

#include "results/analysis/report_index.hpp"

namespace ncclbench::diagnose {

/// The command that repeats an acceptance test on these hosts alone, with the same settings and limits, and
/// without its output files. Empty for saved runs that were judged.
std::string command_to_repeat(const analysis::ReportIndex& report_index,
                              const std::vector<std::string>& hosts);

}  // namespace ncclbench::diagnose
