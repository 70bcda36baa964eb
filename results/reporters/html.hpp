#pragma once

#include <string>

#include "results/reporters/page.hpp"

namespace ncclbench::reporters {

/// One file with no script, which loads nothing else.
std::string render_html(const Page& page);

}  // namespace ncclbench::reporters
