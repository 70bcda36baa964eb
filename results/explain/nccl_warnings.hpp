#pragma once

#include <optional>

#include "results/model/report.hpp"

namespace ncclbench {

/// The fault of RDMA or of a GPU that a warning of a live run's NCCL states, by the signatures of logs.
std::optional<Event> fault_stated_by(Event warning);

}  // namespace ncclbench
