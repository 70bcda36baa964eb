#pragma once

#include <string>

#include "results/reporters/findings_text.hpp"
#include "results/reporters/page.hpp"

namespace ncclbench::reporters {

/// For a terminal, where the end is what stays in view: the tables first, the verdict last.
std::string render_text(const Page& page, Color color);

/// Empty for a section with nothing to show.
std::string render_text(const Section& section, Color color);

std::string render_markdown(const Page& page);

}  // namespace ncclbench::reporters
