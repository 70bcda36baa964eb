#include "results/common/ranges.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>
#include <tuple>

#include "results/common/text.hpp"

namespace ncclbench {
namespace {

std::string padded_ranges(const std::vector<int>& sorted, std::size_t width) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < sorted.size(); first = ++last) {
    while (last + 1 < sorted.size() && sorted[last + 1] == sorted[last] + 1) ++last;
    ranges.push_back(fmt::format("{:0{}}", sorted[first], width));
    if (last > first) ranges.back() += fmt::format("-{:0{}}", sorted[last], width);
  }
  return fmt::format("{}", fmt::join(ranges, ","));
}

/// A host name cut around its last number, which is empty where there is none.
struct NumberedName {
  std::string prefix, digits, suffix;
};

NumberedName cut_at_number(const std::string& host) {
  constexpr std::string_view digits = "0123456789";
  const auto last = host.find_last_of(digits);
  if (last == std::string::npos) return {.prefix = host};
  const auto first = host.find_last_not_of(digits, last) + 1;  // npos + 1 is 0
  if (last - first >= 9) return {.prefix = host};
  return {host.substr(0, first), host.substr(first, last - first + 1), host.substr(last + 1)};
}

}  // namespace

std::string format_numbers(std::vector<int> numbers) {
  return padded_ranges(sorted_unique(std::move(numbers)), 1);
}

std::string format_ranks(const std::vector<int>& ranks) {
  return (sorted_unique(ranks).size() == 1 ? "rank " : "ranks ") + format_numbers(ranks);
}

std::string format_hosts(const std::vector<std::string>& hosts) {
  using Family = std::tuple<std::string, std::string, std::size_t>;  // prefix, suffix, padded width
  std::vector<NumberedName> names;
  std::set<Family> padded;
  for (const std::string& host : hosts) {
    const NumberedName& cut = names.emplace_back(cut_at_number(host));
    if (cut.digits.size() > 1 && cut.digits[0] == '0')
      padded.emplace(cut.prefix, cut.suffix, cut.digits.size());
  }

  std::map<Family, std::vector<int>> families;
  for (const auto& [prefix, digits, suffix] : names) {
    const Family own_width{prefix, suffix, digits.size()};
    auto& numbers =
        families[digits.empty() || padded.contains(own_width) ? own_width : Family{prefix, suffix, 1}];
    if (!digits.empty()) numbers.push_back(std::stoi(digits));
  }

  std::vector<std::string> parts;
  for (const auto& [family, listed] : families) {
    const auto& [prefix, suffix, width] = family;
    const std::vector<int> numbers = sorted_unique(listed);
    const std::string ranges = padded_ranges(numbers, width);
    parts.push_back(fmt::format("{}{}{}", prefix, numbers.size() > 1 ? "[" + ranges + "]" : ranges, suffix));
  }
  return fmt::format("{}", fmt::join(parts, ","));
}

}  // namespace ncclbench
