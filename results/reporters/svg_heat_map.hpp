#pragma once

#include <string>

#include "results/reporters/page.hpp"

namespace ncclbench::reporters {

/// Empty for a map with no cells. The colors come from the page's style sheet.
std::string render_svg(const HeatMap& map);

}  // namespace ncclbench::reporters
