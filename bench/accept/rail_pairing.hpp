#pragma once

#include <string>
#include <vector>

#include "results/analysis/report_index.hpp"

namespace ncclbench::accept {

/// One host's end of a test of one rail.
struct RailEndpoint {
  int process = 0;
  std::string adapter;  // an `RdmaPort::name`; empty where the library is left to choose
};

struct RailPair {
  RailEndpoint from;
  RailEndpoint to;
  std::size_t place = 0;  // among the first host's rails
  std::size_t batch = 0;  // no process has two matches in one
};

/// The tests between two hosts. Under NCCL each process and each RDMA rail is in at least one, and a GPU has
/// the rail that is nearest to it. Ports of the same name are paired, since rails may not be connected.
/// An offset pairs each with the one whose place differs in those bits.
std::vector<RailPair> match_rails(const analysis::ReportIndex& report_index, const std::string& from,
                                  const std::string& to, std::size_t rail_offset = 0);

}  // namespace ncclbench::accept
