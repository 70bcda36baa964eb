#include "bench/cli/option_values.hpp"

namespace ncclbench::cli {
namespace {

/// Decimal, or with 0x or 0b before it.
std::optional<int> operand_from(std::string_view text, int base) {
  text = trim(text);
  if (text.starts_with("0x") || (base != 16 && text.starts_with("0b"))) {
    base = text[1] == 'x' ? 16 : 2;
    text.remove_prefix(2);
  }
  std::uint32_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return static_cast<int>(value & 0x7fffffff);
}

}  // namespace

std::uint64_t size_from(std::string_view option, const std::string& text) {
  if (const std::optional<std::uint64_t> size = parse_size(text)) return *size;
  throw InputError(fmt::format("{}: '{}' is not a size; write it like 4096, 64K, 1.5M or 8G", option, text));
}

Seconds duration_from(std::string_view option, const std::string& text) {
  const std::map<std::string, double> units{{"", 1},     {"s", 1},    {"m", 60},
                                            {"min", 60}, {"h", 3600}, {"d", 86'400}};
  const std::size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::optional<double> number = parse_number<double>(text.substr(0, end));
  const auto unit = units.find(lower_case(trim(text.substr(end))));
  if (number && unit != units.end()) return Seconds(*number * unit->second);
  throw InputError(fmt::format("{}: '{}' is not a duration; write it like 90s, 30m or 2h", option, text));
}

std::optional<int> root_from(const std::string& text) {
  if (text == "all" || text == "-1") return std::nullopt;
  const std::optional<int> root = parse_number<int>(text);
  if (root.value_or(-1) < 0) throw InputError(fmt::format("--root: '{}' is neither a rank nor all", text));
  return root;
}

measure::Split split_from(const std::string& mask, const std::string& rule) {
  if (!mask.empty()) {
    if (const std::optional<int> bits = operand_from(lower_case(mask), 16)) return {'&', *bits};
    throw InputError(fmt::format("NCCL_TESTS_SPLIT_MASK: '{}' is not a hexadecimal number", mask));
  }
  if (rule.empty()) return {};
  const std::string text = lower_case(trim(rule));
  for (const auto& [word, sign] :
       {std::pair<std::string_view, char>("and", '&'), {"or", '|'}, {"mod", '%'}, {"div", '/'}}) {
    const std::size_t length = text.starts_with(word) ? word.size() : text.starts_with(sign) ? 1 : 0;
    const std::optional<int> operand = length > 0 ? operand_from(text.substr(length), 10) : std::nullopt;
    if (operand && (*operand > 0 || sign == '&' || sign == '|')) return {sign, *operand};
  }
  throw InputError(
      fmt::format("NCCL_TESTS_SPLIT: '{}' is not AND, OR, MOD or DIV and a number, such as 'MOD 8'", rule));
}

}  // namespace ncclbench::cli
