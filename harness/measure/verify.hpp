#pragma once

#include <vector>

#include "harness/measure/group.hpp"
#include "results/model/row.hpp"

namespace ncclbench {

/// Makes one call on fresh data and a poisoned output, and returns those of this process's ranks that are
/// wrong.
std::vector<WrongValues> verify(Group& group, const Operation& operation, const Method& method);

/// False where the library leaves the result undefined.
bool can_verify(const Group& group, const Operation& operation);

}  // namespace ncclbench
