#pragma once

#include <map>
#include <string>

#include "results/dumps/plain_data.hpp"
#include "results/model/job_state.hpp"

namespace ncclbench::dumps {

/// What the entries of one Flight Recorder dump say.
struct RecordedCalls {
  RankState rank;                    // with its groups, its calls and any unusual one
  std::vector<ProcessGroup> groups;  // in which it has calls, without their ranks
  std::int64_t newest_call_ns = 0;
  std::int64_t timeout_ms = 0;
};

RecordedCalls read_recorded_calls(PlainData::Value dump);

}  // namespace ncclbench::dumps
