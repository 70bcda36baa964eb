#pragma once

// Reads the fields of a trace's event, of whatever type they turn out to be. For .cpp files only.

#include "results/common/json_fields.hpp"
#include "results/common/text.hpp"

namespace ncclbench::traces {

/// Null if the field is missing.
inline const Json& field_of(const Json& object, const char* key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

inline std::string text_in(const Json& object, const char* key) {
  const Json& value = field_of(object, key);
  return value.is_string() ? value.get<std::string>() : value.is_number() ? dump(value) : "";
}

inline std::optional<double> number_in(const Json& object, const char* key) {
  const Json& value = field_of(object, key);
  const std::optional<double> number =
      value.is_number() ? value.get<double>() : parse_number<double>(text_in(object, key));
  return number && std::abs(*number) < 1e18 ? number : std::nullopt;
}

/// A rank or a count of ranks.
inline std::optional<int> count_in(const Json& object, const char* key) {
  const std::optional<double> number = number_in(object, key);
  return number >= 0 && number <= 1 << 24 ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

/// The product of a list of dimensions. NaN for anything else.
inline double elements_in(const Json& shape) {
  double elements = shape.is_array() ? 1 : NAN;
  for (const Json& length : shape) elements *= length.is_number() ? length.get<double>() : NAN;
  return elements;
}

}  // namespace ncclbench::traces
