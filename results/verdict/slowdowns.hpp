#pragma once

#include <string>
#include <vector>

#include "results/verdict/thresholds.hpp"

namespace ncclbench::verdict {

/// The spans of time in which one host was slow with partner after partner, although it is fine at other
/// times. The other pairs were fine meanwhile, or all but those of a few such hosts. They include those that
/// the report has kept from earlier cycles.
std::vector<Slowdown> find_slowdowns(const Report& report, const Thresholds& thresholds);

/// Whether a test may fall into a slowdown: no pair test of that host lies between the two.
bool may_be_during(const Slowdown& slowdown, const GroupTest& test, const Report& report);

/// "it was slow in every test from ... to ...: ...".
std::string describe_slowdown(const Report& report, const Slowdown& slowdown);

}  // namespace ncclbench::verdict
