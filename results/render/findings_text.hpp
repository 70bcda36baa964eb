#pragma once

#include <cstdio>
#include <string>

#include "results/model/finding.hpp"

namespace ncclbench {

enum class Colour { off, on };

/// On for a terminal, unless NO_COLOR is set.
Colour colour_for(std::FILE* stream);

/// Each finding with its evidence and fix, for a terminal.
std::string render_findings(const Findings& findings, Colour colour);

}  // namespace ncclbench
