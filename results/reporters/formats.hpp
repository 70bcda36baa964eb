#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "results/compare/comparison.hpp"
#include "results/reporters/findings_text.hpp"

namespace ncclbench::reporters {

/// One way to write runs and comparisons out.
struct Format {
  std::string_view name;
  std::string_view extension;  // of a file that is taken to want this format
  std::string (*of_reports)(const std::vector<Report>&, Color);
  std::string (*of_comparison)(const compare::Comparison&, Color);
};

/// Text first.
const std::vector<Format>& formats();

/// The format of this name or, for an empty name, the one that the file's extension asks for, or else text.
/// Throws InputError.
const Format& choose_format(std::string_view name, std::string_view file = "");

}  // namespace ncclbench::reporters
