#pragma once

#include <string>

#include "results/render/page.hpp"

namespace ncclbench {

/// Empty for a map with no cells. The colours come from the page's style sheet.
std::string render_svg(const HeatMap& map);

}  // namespace ncclbench
