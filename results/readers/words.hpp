#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "results/common/text.hpp"

namespace ncclbench::readers {

using WordSpan = std::span<const std::string>;

/// A measured figure: a finite number that is not negative, and small enough to calculate with.
inline std::optional<double> parse_figure(std::string_view word) {
  const std::optional<double> value = parse_number<double>(word);
  return value && *value >= 0 && *value < 1e18 ? value : std::nullopt;
}

/// The word that follows a phrase, or an empty view.
inline std::string_view word_after(std::string_view text, std::string_view phrase) {
  const auto at = text.find(phrase);
  if (at == std::string_view::npos) return {};
  const std::string_view rest = trim(text.substr(at + phrase.size()));
  return rest.substr(0, rest.find_first_of(" \t"));
}

}  // namespace ncclbench::readers
