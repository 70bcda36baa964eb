#pragma once

#include <fmt/format.h>

#include <string>

#include "results/common/text.hpp"

namespace ncclbench::cli {

/// Adds an option for a whole number within limits. `App` is CLI::App, which is too heavy for a header.
template <class App, class Number>
auto* add_number(App& app, const std::string& flags, Number& value, int least, int most,
                 const std::string& help) {
  const auto in_range = [least, most](const std::string& text) {
    const std::optional<int> number = parse_number<int>(text);
    return number && *number >= least && *number <= most
               ? ""
               : fmt::format("'{}' is not a whole number from {} to {}", text, least, most);
  };
  return app.add_option(flags, value, help)->check(in_range)->type_name("N");
}

}  // namespace ncclbench::cli
