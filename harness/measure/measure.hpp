#pragma once

#include "harness/measure/comm_group.hpp"
#include "results/model/row.hpp"

namespace ncclbench::measure {

/// Times and checks one call. All of the group's processes must ask, and each gets the same row.
Row measure(CommGroup& group, const TestCase& call, TimingOptions method);

/// Makes only the untimed calls that `measure` begins with.
void warm_up(CommGroup& group, const TestCase& call, const TimingOptions& method);

}  // namespace ncclbench::measure
