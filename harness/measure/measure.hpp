#pragma once

#include "harness/measure/group.hpp"
#include "results/model/row.hpp"

namespace ncclbench {

/// Times and checks one call. All of the group's processes must ask, and each gets the same row.
Row measure(Group& group, const Call& call, Method method);

/// Makes only the untimed calls that `measure` begins with.
void warm_up(Group& group, const Call& call, const Method& method);

}  // namespace ncclbench
