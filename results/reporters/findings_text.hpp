#pragma once

#include <cstdio>
#include <string>

#include "results/model/finding.hpp"

namespace ncclbench::reporters {

enum class Color { off, on };

/// On for a terminal, unless NO_COLOR is set.
Color color_for(std::FILE* stream);

/// Each finding with its evidence and fix, for a terminal.
std::string render_findings(const Findings& findings, Color color);

}  // namespace ncclbench::reporters
