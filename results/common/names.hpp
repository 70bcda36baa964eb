#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

namespace ncclbench {

/// An enumeration that has `names_of(Enum)` beside it: an array of its names, in the order of its values.
template <class Enum>
concept Named = requires(Enum value) {
  names_of(value).size();
};

template <Named Enum>
constexpr std::string_view name(Enum value) {
  return names_of(value)[static_cast<std::size_t>(value)];
}

template <Named Enum>
std::vector<Enum> all_of() {
  std::vector<Enum> values;
  for (std::size_t i = 0; i < names_of(Enum{}).size(); ++i) values.push_back(static_cast<Enum>(i));
  return values;
}

template <Named Enum>
std::optional<Enum> from_name(std::string_view text) {
  for (const Enum value : all_of<Enum>()) {
    if (name(value) == text) return value;
  }
  return std::nullopt;
}

}  // namespace ncclbench
