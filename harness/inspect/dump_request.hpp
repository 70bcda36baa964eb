#pragma once

#include <string>
#include <vector>

#include "harness/inspect/rank_processes.hpp"
#include "results/common/units.hpp"
#include "results/model/job_state.hpp"

namespace ncclbench::inspect {

/// Asks each rank's Flight Recorder for a dump through the pipe that the rank holds open, and reads the
/// files that they write within the time. The job goes on.
JobState request_dumps(const std::vector<RankProcess>& ranks, Seconds limit, std::vector<std::string>& notes);

}  // namespace ncclbench::inspect
