#pragma once

#include <map>
#include <string>
#include <vector>

#include "results/model/report.hpp"

namespace ncclbench {

using PathList = std::vector<const Path*>;

/// Above this, one TCP stream measures the processor as much as the link.
inline constexpr double probe_ceiling_Gbps = 8;

/// The best of a path's measurements: a probe can be slowed by chance, but not sped up.
double best_rate(const Path& path);

/// The rate of a sound path on each network: its upper quartile, since one bad host slows two paths of a
/// ring.
std::map<std::string, double> usual_rates(const std::vector<Path>& paths);

/// The measured paths that are well below what is usual on their network.
PathList slow_paths(const std::vector<Path>& paths);

/// Those, and one path of each network that is much slower than the fastest.
PathList paths_to_confirm(const std::vector<Path>& paths);

struct HostPair {
  std::string from;
  std::string to;
};

/// The fewest hosts that explain the bad pairs. Where two ends explain a pair equally well, the one with the
/// fewer good pairs in that direction is taken, and both if that does not tell either.
std::vector<std::string> hosts_to_blame(const std::vector<HostPair>& bad, const std::vector<HostPair>& good);

std::vector<HostPair> pairs_of(const PathList& paths);

}  // namespace ncclbench
