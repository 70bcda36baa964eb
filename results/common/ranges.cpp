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

constexpr std::size_t most_in_a_list = 1 << 20;
constexpr std::size_t most_bytes_in_a_list = 1 << 24;  // 65,536 names of the greatest length that DNS allows

/// Each beginning with each number of "001-512,600" added. A range keeps the width of its first number.
std::vector<std::string> with_each_number(const std::vector<std::string>& beginnings,
                                          std::string_view ranges) {
  std::vector<std::string> names;
  std::size_t bytes = 0;
  for (const std::string& beginning : beginnings) {
    for (const std::string& range : split(ranges, ",")) {
      const std::vector<int> numbers = parse_numbers(range);
      if (numbers.empty() || names.size() + numbers.size() > most_in_a_list) return {};
      const std::size_t width = std::min(range.find('-'), range.size());
      for (const int number : numbers) {
        bytes += names.emplace_back(fmt::format("{}{:0{}}", beginning, number, width)).size();
        if (bytes > most_bytes_in_a_list) return {};
      }
    }
  }
  return names;
}

}  // namespace

std::vector<int> parse_numbers(std::string_view text) {
  std::vector<int> numbers;
  for (const std::string_view range : split(text, ",")) {
    const std::size_t dash = range.find('-');
    const std::optional<int> first = parse_number<int>(range.substr(0, dash));
    const std::optional<int> last =
        dash == std::string_view::npos ? first : parse_number<int>(range.substr(dash + 1));
    if (!first || !last || *last < *first ||
        numbers.size() + static_cast<std::size_t>(*last - *first) >= most_in_a_list)
      return {};
    for (int offset = 0; offset <= *last - *first; ++offset) numbers.push_back(*first + offset);
  }
  return numbers;
}

std::vector<std::string> parse_host_list(std::string_view text) {
  std::vector<std::string> hosts;
  std::size_t listed_bytes = 0;
  while (!text.empty()) {
    std::vector<std::string> names{""};
    std::size_t bytes = listed_bytes;
    while (!text.empty() && text.front() != ',') {
      const bool is_range = text.front() == '[';
      const std::size_t end = is_range ? text.find(']') : std::min(text.find_first_of("[,"), text.size());
      if (end == std::string_view::npos) return {};
      if (is_range) names = with_each_number(names, text.substr(1, end - 1));
      bytes = listed_bytes;
      for (std::string& name : names) {
        name += is_range ? "" : text.substr(0, end);
        bytes += name.size();
        if (bytes > most_bytes_in_a_list) return {};
      }
      text.remove_prefix(is_range ? end + 1 : end);
    }
    if (names.empty() || names.front().empty() || hosts.size() + names.size() > most_in_a_list) return {};
    hosts.insert(hosts.end(), names.begin(), names.end());
    listed_bytes = bytes;
    text.remove_prefix(std::min<std::size_t>(text.size(), 1));
  }
  return hosts;
}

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
