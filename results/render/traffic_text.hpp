#pragma once

#include <string>

#include "results/model/report.hpp"

namespace ncclbench {

/// Where the bytes went, interface by interface, and what NCCL's log says that it used.
std::string render_traffic(const Report& report);

}  // namespace ncclbench
