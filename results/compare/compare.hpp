#pragma once

#include <vector>

#include "results/compare/gate.hpp"

namespace ncclbench::compare {

struct CompareOptions {
  Gate gate;
  bool force = false;  // compare even what measures different things
};

/// Compares each later configuration with the first. One that has an invalid run gets that run's error among
/// the findings. Throws InputError for what is not comparable.
Comparison compare(const std::vector<RunSet>& configurations, const CompareOptions& options);

/// The errors of a configuration's runs, each once and under its label.
Findings errors_of(const RunSet& runs);

}  // namespace ncclbench::compare
