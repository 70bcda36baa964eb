#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <optional>
#include <string>
#include <vector>

#include "harness/measure/sweep_config.hpp"
#include "results/common/error.hpp"
#include "results/common/text.hpp"

namespace ncclbench::cli {

// The values of options. Each reader throws an InputError that names the option and what it takes.

std::uint64_t size_from(std::string_view option, const std::string& text);

/// "90", "90s", "30m" or "2h".
Seconds duration_from(std::string_view option, const std::string& text);

/// Unknown for "all" and -1.
std::optional<int> root_from(const std::string& text);

/// From NCCL_TESTS_SPLIT_MASK or else NCCL_TESTS_SPLIT.
measure::Split split_from(const std::string& mask, const std::string& rule);

template <Named Enum>
std::string list_of(const std::vector<Enum>& values, std::string_view separator = ",") {
  std::string text;
  for (const Enum value : values) text += fmt::format("{}{}", text.empty() ? "" : separator, name(value));
  return text;
}

/// "all", or names between commas. Case, dashes and underscores do not matter: AllReduce is all_reduce.
template <Named Enum>
std::vector<Enum> list_from(std::string_view option, const std::string& text) {
  const auto plain = [](std::string_view word) {
    return fmt::format("{}", fmt::join(split(lower_case(word), "_-"), ""));
  };
  std::vector<Enum> known = all_of<Enum>();
  if (plain(text) == "all") return known;

  std::vector<Enum> values;
  const std::vector<std::string> words = split(text, ", ");
  for (const std::string& word : words.empty() ? std::vector{text} : words) {
    const auto found = std::find_if(known.begin(), known.end(),
                                    [&](Enum value) { return plain(name(value)) == plain(word); });
    if (found == known.end())
      throw InputError(fmt::format("{}: '{}' is none of {} and all", option, word, list_of(known, ", ")));
    if (!has(values, *found)) values.push_back(*found);
  }
  return values;
}

}  // namespace ncclbench::cli
