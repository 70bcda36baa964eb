#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "results/common/names.hpp"

namespace ncclbench {

/// From the gravest down.
enum class Severity { error, warning, info };

constexpr std::array<std::string_view, 3> names_of(Severity /*tag*/) { return {"error", "warning", "info"}; }

/// How a fact is known: from settings, from the library's own log, or from sockets, counters and probes.
enum class Grade { predicted, declared, observed };

constexpr std::array<std::string_view, 3> names_of(Grade /*tag*/) {
  return {"predicted", "declared", "observed"};
}

struct Evidence {
  Grade grade = Grade::observed;
  std::string text;
};

struct Finding {
  std::string id;
  Severity severity = Severity::warning;
  std::string summary;
  // The culprits, not the bystanders.
  std::vector<int> ranks;
  std::vector<std::string> hosts;
  std::vector<std::string> interfaces;
  std::vector<Evidence> evidence;
  std::string fix;
};

using Findings = std::vector<Finding>;

}  // namespace ncclbench
