#pragma once

#include <vector>

#include "harness/measure/comm_group.hpp"
#include "results/model/row.hpp"

namespace ncclbench::measure {

/// Makes one call on fresh data and a poisoned output, and returns those of this process's ranks that are
/// wrong.
std::vector<WrongValues> verify(CommGroup& group, const backend::CollectiveArgs& operation,
                                const TimingOptions& method);

/// False where the library leaves the result undefined.
bool can_verify(const CommGroup& group, const backend::CollectiveArgs& operation);

}  // namespace ncclbench::measure
