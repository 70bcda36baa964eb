#pragma once

#include <optional>

#include "results/model/report.hpp"

namespace ncclbench::analysis {

/// What the collective of the report's summary should reach on the links that it used. Nothing for one
/// rank, for unknown hardware, and for collectives that no link's rate predicts.
std::optional<Expectation> expectation_of(const Report& report);

}  // namespace ncclbench::analysis
