#pragma once

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ncclbench {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

/// The non-empty pieces between any of the separators.
std::vector<std::string> split(std::string_view text, std::string_view separators);

/// "1 rank", "2 ranks".
std::string count_of(std::size_t count, std::string_view noun);

/// Text as one word of a POSIX shell, quoted only where it must be.
std::string shell_word(std::string_view text);

/// Text that cannot steer a terminal: control codes and invalid UTF-8 become '?'.
std::string printable(std::string_view text);

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

template <class Range, class Value>
bool has(const Range& range, const Value& value) {
  return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

/// The values in order, each once.
template <class Value>
std::vector<Value> sorted_unique(std::vector<Value> values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

/// The value under a key, or an empty string.
inline std::string value_of(const std::map<std::string, std::string>& values, const std::string& key) {
  const auto found = values.find(key);
  return found == values.end() ? "" : found->second;
}

/// The number that all of the text spells.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace ncclbench
