#pragma once

#include <string>

#include "results/render/page.hpp"

namespace ncclbench {

/// One file with no script, which loads nothing else.
std::string render_html(const Page& page);

}  // namespace ncclbench
