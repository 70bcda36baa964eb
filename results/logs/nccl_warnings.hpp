#pragma once

#include <optional>
#include <string_view>

#include "results/model/report.hpp"

namespace ncclbench::logs {

/// The fault that a live run's NCCL or CUDA states, found by the signatures that `explain` uses for logs.
/// `line` is a line of NCCL's log from "NCCL WARN" or "NCCL INFO" on, or the text of a call that failed.
std::optional<Event> fault_stated_by(std::string_view line);

/// Whether it is a fault of a GPU or an adapter. Those count however long ago they were stated, and whatever
/// ended the run.
bool is_hardware_fault(const Event& fault);

}  // namespace ncclbench::logs
