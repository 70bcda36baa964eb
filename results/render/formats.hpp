#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "results/compare/comparison.hpp"
#include "results/render/findings_text.hpp"

namespace ncclbench {

/// One way to write runs and comparisons out.
struct Format {
  std::string_view name;
  std::string_view extension;  // of a file that is taken to want this format
  std::string (*of_reports)(const std::vector<Report>&, Colour);
  std::string (*of_comparison)(const Comparison&, Colour);
};

/// Text first.
const std::vector<Format>& formats();

/// The format of this name or, for an empty name, the one that the file's extension asks for, or else text.
/// Throws InputError.
const Format& choose_format(std::string_view name, std::string_view file = "");

}  // namespace ncclbench
