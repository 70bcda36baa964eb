#pragma once

#include <vector>

#include "results/matrix/plan.hpp"
#include "results/model/report.hpp"

namespace ncclbench {

// What `matrix --auto` tries, going by the report of an earlier launch.

/// One recipe for each network that every host has an address of its own on. Dead ones too: their launch gets
/// the diagnosis.
std::vector<Recipe> network_recipes(const Report& report);

/// The base with each of the settings that are known to matter for its backend and transport.
std::vector<Recipe> tuning_recipes(const Recipe& base, const Report& report);

}  // namespace ncclbench
