#pragma once

#include <string>
#include <string_view>

namespace ncclbench::reporters {

// Users' text stays text. Each of these also replaces control codes and invalid UTF-8.

/// For the content or a quoted attribute of HTML, SVG and XML.
std::string escape_markup(std::string_view text);

std::string escape_markdown(std::string_view text);

/// A field that a spreadsheet takes for text, never for a formula.
std::string csv_text(std::string_view text);

std::string escape_prometheus(std::string_view text);

}  // namespace ncclbench::reporters
