#pragma once

#include <string_view>

#include "results/model/report.hpp"

namespace ncclbench::diagnose {

/// The kind of event for a line in which another tool, or its launcher, says that the run failed.
inline constexpr std::string_view failure_event = "run.failure";

/// Fills in all that follows from a report's facts: summary, verdicts, findings and status.
void finalize_report(Report& report);

bool has_wrong_values(const Report& report);

/// Whether the run finished with right values, so that its figures can be relied on.
bool is_valid_run(const Report& report);

/// A report's findings. Where the run is not valid and no error says why, one that says so comes first.
Findings findings_with_outcome(const Report& report);

/// Whether probes or sockets show a fault of the network that explains a stall. A setting that merely looks
/// wrong is not enough, since this ends a start that still has time left.
bool shows_dead_network(const Report& report);

/// Whether NCCL_ALGO or NCCL_PROTO differs between the ranks, so that they may wait for each other forever.
bool has_unequal_algorithms(const Report& report);

}  // namespace ncclbench::diagnose
