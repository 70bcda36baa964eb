#include "tests/stand_in/switches.hpp"

#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdlib>
#include <map>

#include "tests/stand_in/result.hpp"

namespace stand_in {
namespace {

std::size_t whole_number(const std::string& digits, const char* source) {
  std::size_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  require(error == std::errc{} && *end == '\0', Result::invalid_usage, source, ": '", digits,
          "' is not a number");
  return value;
}

}  // namespace

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  const std::string full = name.data();
  return full.substr(0, full.find('.'));
}

Fault fault_for(int rank) {
  const std::map<std::string, FaultKind> kinds{
      {"corrupt", FaultKind::corrupt},    {"swap", FaultKind::swap},
      {"stale", FaultKind::stale},        {"block", FaultKind::block},
      {"async", FaultKind::async},        {"error", FaultKind::error},
      {"crash", FaultKind::crash},        {"init-block", FaultKind::init_block},
      {"wait", FaultKind::wait},          {"exit", FaultKind::exit},
      {"slow", FaultKind::slow},          {"slow-connect", FaultKind::slow_connect},
      {"slow-init", FaultKind::slow_init}};
  std::istringstream items(variable("STAND_IN_FAULT"));
  std::string item;
  if (!std::getline(items, item, ',')) return {};
  require(kinds.contains(item), Result::invalid_usage, "STAND_IN_FAULT: unknown kind '", item, "'");

  Fault fault{.kind = kinds.at(item)};
  while (std::getline(items, item, ',')) {
    const std::string value = item.substr(item.find('=') + 1);
    if (item.starts_with("bytes=")) {
      fault.from_bytes = whole_number(value, "STAND_IN_FAULT");
    } else if (item.starts_with("ms=")) {
      fault.delay = std::chrono::milliseconds(whole_number(value, "STAND_IN_FAULT"));
    } else if (item.starts_with("after=")) {
      fault.after = whole_number(value, "STAND_IN_FAULT");
    } else if (item.starts_with("times=")) {
      fault.times = whole_number(value, "STAND_IN_FAULT");
    } else if (item.starts_with("rank=")) {
      if (whole_number(value, "STAND_IN_FAULT") != static_cast<std::size_t>(rank))
        fault.kind = FaultKind::none;
    } else {
      require(item.starts_with("host="), Result::invalid_usage, "STAND_IN_FAULT: unknown key in '", item,
              "'");
      if (value != host_name()) fault.kind = FaultKind::none;
    }
  }
  return fault;
}

int reported_version() {
  const std::string version = variable("STAND_IN_VERSION");
  return version.empty() ? 22809 : static_cast<int>(whole_number(version, "STAND_IN_VERSION"));
}

void require_version(int version, const char* feature) {
  require(reported_version() >= version, Result::invalid_argument, feature, " needs NCCL version ", version,
          ", but this is ", reported_version());
}

void block_for_ever() {
  for (;;) ::pause();
}

}  // namespace stand_in
