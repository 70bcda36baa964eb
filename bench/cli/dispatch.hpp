#pragma once

#include <string>
#include <vector>

namespace ncclbench::cli {

/// Runs the command that a command line names, and returns the exit code.
int run_program(const std::vector<std::string>& words);

}  // namespace ncclbench::cli
