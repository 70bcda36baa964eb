#pragma once

#include <string>

#include "results/compare/series.hpp"

namespace ncclbench::compare {

/// Why a configuration's runs are not launches of one thing. Empty where they are.
std::string why_mixed(const RunSet& runs);

/// Why the two measure different things: another backend, timing method or rank count. Empty where they do
/// not, as far as their files say.
std::string why_incomparable(const RunSet& baseline, const RunSet& other);

/// Why two configurations' series gave no pairing.
std::string why_unpaired(const std::vector<Series>& baseline, const std::vector<Series>& other);

}  // namespace ncclbench::compare
