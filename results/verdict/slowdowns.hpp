#pragma once

#include <string>
#include <vector>

#include "results/verdict/thresholds.hpp"

namespace ncclbench::verdict {

/// The spans of time in which one host was slow with partner after partner, while the other pairs were fine,
/// although it is fine at other times. They include those that the report has kept from earlier cycles.
std::vector<Slowdown> find_slowdowns(const Report& report, const Thresholds& thresholds);

/// "it was slow from ... to ...: ...".
std::string describe_slowdown(const Report& report, const Slowdown& slowdown);

}  // namespace ncclbench::verdict
