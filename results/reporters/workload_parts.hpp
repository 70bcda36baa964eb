#pragma once

#include "results/model/report.hpp"
#include "results/reporters/findings_text.hpp"
#include "results/reporters/page.hpp"

namespace ncclbench::reporters {

/// The calls, the waiting and the exchanges of a replay. Those that it lacks are empty.
std::vector<Section> workload_sections(const Workload& workload);

/// The same for a terminal.
std::string render_workload(const Workload& workload, Color color);

/// "communication takes 12.3 ms here, and 15.0 ms in the trace", or an empty string.
std::string describe_step(const Workload& workload);

}  // namespace ncclbench::reporters
