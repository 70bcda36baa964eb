#include "results/common/units.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <array>
#include <cmath>
#include <ctime>

#include "results/common/text.hpp"

namespace ncclbench {
namespace {

std::string without_trailing_zeros(std::string number) {
  if (!contains(number, ".")) return number;
  number.erase(number.find_last_not_of('0') + 1);
  if (number.ends_with('.')) number.pop_back();
  return number;
}

std::string in_largest_unit(double value, double step, const std::array<std::string_view, 5>& units) {
  std::size_t unit = 0;
  for (; value >= step && unit + 1 < units.size(); ++unit) value /= step;
  return fmt::format("{} {}", without_trailing_zeros(format_figure(value)), units[unit]);
}

}  // namespace

std::optional<std::uint64_t> parse_size(std::string_view text) {
  const std::string size = lower_case(trim(text));
  const std::size_t digits = std::min(size.find_first_of(" bkmgt"), size.size());
  std::optional<double> value = parse_number<double>(std::string_view(size).substr(0, digits));
  if (!value) return std::nullopt;

  std::string_view suffix = trim(std::string_view(size).substr(digits));
  if (const auto power = std::string_view("kmgt").find(suffix.empty() ? ' ' : suffix[0]); power < 4) {
    *value = std::ldexp(*value, 10 * static_cast<int>(power + 1));
    suffix.remove_prefix(suffix.substr(1).starts_with('i') ? 2 : 1);
  }
  const bool in_range = *value >= 0 && *value < 0x1p62;
  if (!in_range || !(suffix.empty() || suffix == "b")) return std::nullopt;
  return static_cast<std::uint64_t>(*value);
}

std::string format_size(std::uint64_t bytes) {
  return in_largest_unit(static_cast<double>(bytes), 1024, {"B", "KiB", "MiB", "GiB", "TiB"});
}

std::string format_traffic(std::uint64_t bytes) {
  return in_largest_unit(static_cast<double>(bytes), 1000, {"B", "kB", "MB", "GB", "TB"});
}

std::string format_figure(double value) {
  if (value == 0 || !std::isfinite(value)) return fmt::format("{}", value);
  const int magnitude = static_cast<int>(std::floor(std::log10(std::abs(value))));
  return fmt::format("{:.{}f}", value, std::clamp(2 - magnitude, 0, 6));
}

std::string format_duration(Microseconds time) {
  const double us = time.count();
  if (us < 1e3) return format_figure(us) + " us";
  return us < 1e6 ? format_figure(us / 1e3) + " ms" : format_figure(us / 1e6) + " s";
}

std::string format_rate(double Gbps) {
  return in_largest_unit(Gbps * 1e9, 1000, {"bit/s", "kbit/s", "Mbit/s", "Gbit/s", "Tbit/s"});
}

std::string format_time(std::chrono::system_clock::time_point time) {
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}Z", fmt::gmtime(std::chrono::system_clock::to_time_t(time)));
}

std::optional<std::chrono::system_clock::time_point> parse_time(const std::string& text) {
  std::tm fields{};
  constexpr int last_year = 300;  // since 1900; the clock counts nanoseconds, and ends in 2262
  if (::strptime(text.c_str(), "%Y-%m-%dT%H:%M:%SZ", &fields) == nullptr || fields.tm_year < 0 ||
      fields.tm_year > last_year)
    return std::nullopt;
  return std::chrono::system_clock::from_time_t(::timegm(&fields));
}

}  // namespace ncclbench
