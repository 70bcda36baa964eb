#pragma once

#include <string>
#include <vector>

#include "results/compare/comparison.hpp"

namespace ncclbench::reporters {

struct JunitCase {
  enum class Outcome { passed, skipped, failure, error };

  std::string name;
  Outcome outcome = Outcome::passed;
  std::string type;  // of a failure or an error: a finding's id
  std::string message;
  std::string details;
};

struct JunitSuite {
  std::string name;
  std::string started_at;
  double duration_s = 0;
  std::vector<JunitCase> cases;
  std::string output;
};

/// XML that both Ant's schema and Jenkins' accept.
std::string render_junit(const std::vector<JunitSuite>& suites);

/// A suite for each run: a case for how it ended, and one for each finding that is an error.
/// An acceptance test has a case for each host.
std::string render_junit(const std::vector<Report>& reports);

/// A case for each configuration. An unclear one is skipped.
std::string render_junit(const compare::Comparison& comparison);

}  // namespace ncclbench::reporters
