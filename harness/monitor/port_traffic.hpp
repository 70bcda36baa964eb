#pragma once

#include <map>
#include <string>

#include "results/model/report.hpp"

namespace ncclbench::monitor {

/// Records what one process saw of its host's ports. The counters are the same for all, so the first stand.
void record_port_use(Host& host, const std::map<std::string, PortUse>& seen);

/// Adds each rail's bytes to the traffic of the first rank whose NCCL names it, or else of its host's first.
void record_rdma_traffic(Report& report);

}  // namespace ncclbench::monitor
