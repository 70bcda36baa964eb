#include "results/verdict/criteria.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "results/common/error.hpp"
#include "results/common/text.hpp"
#include "results/verdict/hardware_checks.hpp"

namespace ncclbench::verdict {
namespace {

std::optional<double> amount_from(const std::string& text, std::string_view option, std::string_view unit) {
  if (text.empty()) return std::nullopt;
  const std::optional<double> number = parse_number<double>(trim(text));
  if (!number || !std::isfinite(*number) || *number < 0)
    throw InputError(fmt::format("{}: '{}' is not a number{}", option, text, unit));
  return number;
}

}  // namespace

Criteria criteria_from(const Settings& options) {
  Criteria criteria{
      .min_busbw_GBps = amount_from(value_of(options, "min_busbw"), "--min-busbw", " of GB/s"),
      .max_latency_us = amount_from(value_of(options, "max_latency"), "--max-latency", " of us")};
  criteria.tightens_tolerance = value_of(options, "tolerance") == "auto";
  if (const auto percent = amount_from(criteria.tightens_tolerance ? "" : value_of(options, "tolerance"),
                                       "--tolerance", " of percent, or auto")) {
    if (*percent < 1 || *percent > 99) throw InputError("--tolerance must be from 1 to 99 percent");
    criteria.tolerance = *percent / 100;
  }
  for (const std::string& item : split(value_of(options, "expect"), ", ")) {
    const std::vector<std::string> parts = split(item, "=");
    if (parts.size() != 2 || !has(expectable_hardware(), parts[0])) {
      throw InputError(fmt::format("--expect: '{}' is not NAME=NUMBER with one of {}", item,
                                   fmt::join(expectable_hardware(), ", ")));
    }
    criteria.expected[parts[0]] = *amount_from(parts[1], "--expect " + parts[0], "");
  }
  return criteria;
}

}  // namespace ncclbench::verdict
