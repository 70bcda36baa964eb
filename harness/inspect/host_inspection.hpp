#pragma once

#include <vector>

#include "harness/inspect/rank_processes.hpp"
#include "results/common/units.hpp"
#include "results/model/report.hpp"

namespace ncclbench::inspect {

struct InspectOptions {
  JobChoice job;
  Seconds duration{5};
  bool asks_for_dumps = false;
  bool asks_ras = false;
};

/// Watches the job's ranks on this machine, and returns the facts without findings: one report for each
/// network namespace that has ranks, or one without any. Unless the options ask, it only reads. Throws
/// InputError.
std::vector<Report> inspect_this_machine(const InspectOptions& options);

}  // namespace ncclbench::inspect
