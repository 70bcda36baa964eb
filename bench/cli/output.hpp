#pragma once

#include <string>
#include <vector>

#include "bench/cli/command.hpp"
#include "results/compare/comparison.hpp"

namespace ncclbench::cli {

/// Where a command that runs anywhere puts its result: --format, -o and --json.
struct Output {
  std::string format;
  std::string file = "-";
  std::string json_file;

  void add_options(CLI::App& app);

  /// Throws InputError, before any work is done, for a file that cannot be written or that is an input.
  void check(const std::vector<std::string>& inputs) const;

  /// Where their file is not written, their text goes to standard error.
  void write(const std::vector<Report>& reports) const;

  /// Where the comparison goes to a file, its text is shown too.
  void write(const compare::Comparison& comparison) const;
};

}  // namespace ncclbench::cli
