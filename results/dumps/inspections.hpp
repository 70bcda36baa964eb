#pragma once

#include <vector>

#include "results/model/report.hpp"

namespace ncclbench::dumps {

/// Puts the names of the report's hosts in place of their addresses, and gives each rank that has only a
/// number its host.
void name_hosts(JobState& job, const Report& report);

/// One report, without findings, from those that `inspect` made of several hosts. It says whether the job
/// moves, and which ranks are gone. Throws InputError where they are of different jobs.
Report merge_inspections(std::vector<Report> parts);

}  // namespace ncclbench::dumps
