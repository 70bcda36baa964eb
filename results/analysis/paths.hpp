#pragma once

#include <map>
#include <string>
#include <vector>

#include "results/model/report.hpp"

namespace ncclbench::analysis {

using ProbeResults = std::vector<const ProbeResult*>;

/// Above this, one TCP stream measures the CPU as much as the link.
inline constexpr double probe_ceiling_Gbps = 8;

/// The best of a path's measurements: a probe can be slowed by chance, but not sped up.
double best_rate(const ProbeResult& path);

/// The rate of a healthy path on each network: its upper quartile, since one bad host slows two paths of a
/// ring.
std::map<std::string, double> usual_rates(const std::vector<ProbeResult>& paths);

/// The measured paths that are well below what is usual on their network.
ProbeResults slow_paths(const std::vector<ProbeResult>& paths);

/// Those, and one path of each network that is much slower than the fastest.
ProbeResults paths_to_confirm(const std::vector<ProbeResult>& paths);

struct HostPair {
  std::string from;
  std::string to;
};

/// The fewest hosts that explain the bad pairs. Where two ends explain a pair equally well, the one with the
/// fewer good pairs in that direction is taken, and both if that does not tell either.
std::vector<std::string> hosts_to_blame(const std::vector<HostPair>& bad, const std::vector<HostPair>& good);

std::vector<HostPair> pairs_of(const ProbeResults& paths);

}  // namespace ncclbench::analysis
