#pragma once

#include <optional>
#include <string>

#include "results/readers/line_source.hpp"

namespace ncclbench::logs {

/// The lines of a log, with those that a terminal or a mail program wrapped joined again.
class UnwrappedLines {
 public:
  explicit UnwrappedLines(readers::TextSource& text);

  /// Nothing at the end. The views are valid until the next call.
  std::optional<readers::Line> next();

 private:
  /// Where the text was wrapped, as its first block shows.
  struct Wrapping {
    std::size_t width = 0;  // 0 where it was not
    bool at_blanks = false;
  };

  static Wrapping detect(std::string_view start);
  bool continues(std::size_t length, const readers::Line& next) const;

  Wrapping wrapping_;
  readers::LineSource lines_;
  std::optional<readers::Line> ahead_;
  std::string prefix_, text_;
};

}  // namespace ncclbench::logs
