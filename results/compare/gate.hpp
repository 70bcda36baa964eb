#pragma once

#include <vector>

#include "results/compare/series.hpp"

namespace ncclbench::compare {

/// What it takes to call a change when the noise is unknown.
inline constexpr double blind_threshold_percent = 20;

struct Gate {
  double threshold_percent = 5;
  double false_alarm_rate = 0.01;  // of slower and faster together, over all the tests of one call
};

/// The change over each pairing's whole sweep, and over each band of sizes that says something else. The one
/// that decides comes first: slower before faster, unclear and same. docs/comparing.md has the method.
std::vector<Change> judge(const std::vector<Pairing>& pairings, const Gate& gate);

}  // namespace ncclbench::compare
