#pragma once

#include <string>
#include <string_view>

#include "results/analysis/report_index.hpp"

namespace ncclbench::diagnose {

/// The finding for who holds up the job in `Report::job_state`, where it has this id: run.hang,
/// run.rank-died or run.collective-mismatch.
Findings findings_from_waits(const analysis::ReportIndex& report_index, std::string_view id);

/// How to see where a process waits. Either argument may be empty.
std::string stack_advice(const std::string& host, const std::string& pid);

}  // namespace ncclbench::diagnose
