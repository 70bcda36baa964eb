#pragma once

#include <vector>

#include "harness/inspect/rank_processes.hpp"
#include "results/model/host.hpp"

namespace ncclbench::inspect {

/// What one rank's sockets to other ranks did between two looks.
struct RankTraffic {
  std::vector<Connection> in_window;
  std::vector<Connection> in_total;  // since they were opened
  std::vector<std::string> listens_on;
  bool has_moved = false;
  std::optional<double> idle_s;  // unknown where no socket has carried its collectives' data
};

/// Leaves out the sockets to the launcher's store and to servers on well-known ports, such as storage. It
/// must run in the rank's network namespace.
RankTraffic traffic_between(const TcpSockets& before, const TcpSockets& after, double seconds,
                            const RankProcess& process, const Host& host);

}  // namespace ncclbench::inspect
