#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "results/common/names.hpp"

namespace ncclbench {

/// From the most severe down.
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

/// One problem that a rule has found, or one piece of information. It has a stable id, a one-line summary,
/// the ranks and hosts at fault, the evidence, and a fix that the user can paste. Errors fail the run, and
/// warnings fail it only under --strict.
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
  bool guess = false;  // the evidence fits other causes too; the summary then begins with `guess_prefix`
  std::vector<std::string> switches;
};

inline constexpr std::string_view guess_prefix = "a guess: ";

using Findings = std::vector<Finding>;

}  // namespace ncclbench
