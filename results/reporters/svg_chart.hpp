#pragma once

#include <string>

#include "results/reporters/page.hpp"

namespace ncclbench::reporters {

/// How many colors the page's style sheet has, as the classes c0, c1 and so on.
inline constexpr std::size_t chart_colors = 8;

/// An inline SVG element that takes its colors from the page. Empty where there is nothing to draw.
std::string render_svg(const Chart& chart);

}  // namespace ncclbench::reporters
