#include "results/common/argv.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "results/common/text.hpp"

namespace ncclbench {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string shell_line(const Argv& words) {
  std::string line;
  for (const std::string& word : words) line += (line.empty() ? "" : " ") + shell_word(word);
  return line;
}

std::string suggest(std::string_view unknown, const std::vector<std::string_view>& known) {
  const std::string typed = lower_case(unknown);
  const auto distance = [&](std::string_view word) {
    const bool shortened = typed.size() > 2 && (word.starts_with(typed) || typed.starts_with(word));
    return std::min(edit_distance(typed, word), shortened ? 2 : std::string::npos);
  };
  const std::string_view nearest = *std::ranges::min_element(known, {}, distance);
  if (distance(nearest) <= std::max<std::size_t>(2, typed.size() / 2))
    return fmt::format("; did you mean '{}'?", nearest);
  return fmt::format("; choose from {}", fmt::join(known, ", "));
}

}  // namespace ncclbench
