#pragma once

#include <functional>
#include <vector>

#include "harness/control/control.hpp"
#include "harness/control/directory.hpp"
#include "results/model/report.hpp"

namespace ncclbench {

enum class Survey { reach, reach_and_rates };

/// Probes the networks that the hosts share. Every process must call it with the same facts, and gets the
/// same paths. `on_step` is called after each stage, for the watchdog.
std::vector<Path> survey_networks(const Team& everyone, const Directory& directory, Report facts,
                                  Survey depth, const std::function<void()>& on_step);

}  // namespace ncclbench
