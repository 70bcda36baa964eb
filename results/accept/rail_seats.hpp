#pragma once

#include <string>
#include <vector>

#include "results/diagnose/cluster.hpp"

namespace ncclbench {

/// One host's end of a test of one rail.
struct RailSeat {
  int process = 0;
  std::string adapter;  // an `RdmaPort::name`; empty where the library is left to choose
};

struct RailMatch {
  RailSeat from;
  RailSeat to;
  std::size_t batch = 0;  // no process has two matches in one
};

/// The tests between two hosts. Under NCCL each process and each RDMA rail is in at least one, and a GPU has
/// the rail that is nearest to it. Ports of one name meet each other, since rails may not be connected.
std::vector<RailMatch> match_rails(const Cluster& cluster, const std::string& from, const std::string& to);

}  // namespace ncclbench
