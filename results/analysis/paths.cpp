#include "results/analysis/paths.hpp"

#include <algorithm>
#include <set>

#include "results/common/statistics.hpp"

namespace ncclbench::analysis {

double best_rate(const ProbeResult& path) {
  return path.rates_Gbps.empty() ? 0 : *std::max_element(path.rates_Gbps.begin(), path.rates_Gbps.end());
}

std::map<std::string, double> usual_rates(const std::vector<ProbeResult>& paths) {
  std::map<std::string, std::vector<double>> rates;
  for (const ProbeResult& path : paths) {
    if (!path.rates_Gbps.empty()) rates[path.network].push_back(best_rate(path));
  }
  std::map<std::string, double> usual;
  for (auto& [network, values] : rates) {
    std::sort(values.begin(), values.end());
    usual[network] = percentile(values, 75);
  }
  return usual;
}

ProbeResults slow_paths(const std::vector<ProbeResult>& paths) {
  const std::map<std::string, double> usual = usual_rates(paths);
  ProbeResults slow;
  for (const ProbeResult& path : paths) {
    if (path.rates_Gbps.empty()) continue;
    if (best_rate(path) < 0.75 * std::min(usual.at(path.network), probe_ceiling_Gbps)) slow.push_back(&path);
  }
  return slow;
}

ProbeResults paths_to_confirm(const std::vector<ProbeResult>& paths) {
  std::map<std::string, double> usual = usual_rates(paths);
  double fastest = 0;
  for (const auto& [network, rate] : usual) fastest = std::max(fastest, rate);
  ProbeResults doubtful = slow_paths(paths);
  for (const ProbeResult& path : paths) {
    const auto network = usual.find(path.network);
    if (network == usual.end() || best_rate(path) != network->second) continue;
    if (network->second < 0.6 * fastest && path.rates_Gbps.size() == 1) doubtful.push_back(&path);
    usual.erase(network);
  }
  return doubtful;
}

std::vector<HostPair> pairs_of(const ProbeResults& paths) {
  std::vector<HostPair> pairs;
  for (const ProbeResult* path : paths) pairs.push_back({path->from, path->to});
  return pairs;
}

std::vector<std::string> hosts_to_blame(const std::vector<HostPair>& bad, const std::vector<HostPair>& good) {
  std::map<std::string, int> good_sends;
  std::map<std::string, int> good_receives;
  for (const auto& [from, to] : good) {
    ++good_sends[from];
    ++good_receives[to];
  }
  std::map<std::string, std::set<std::string>> bad_peers;
  for (const auto& [from, to] : bad) {
    bad_peers[from].insert(to);
    bad_peers[to].insert(from);
  }

  std::set<std::string> blamed;
  for (const auto& [from, to] : bad) {
    const auto sender = std::pair(bad_peers[from].size(), good_sends[from] == 0);
    const auto receiver = std::pair(bad_peers[to].size(), good_receives[to] == 0);
    if (sender >= receiver) blamed.insert(from);
    if (receiver >= sender) blamed.insert(to);
  }
  return {blamed.begin(), blamed.end()};
}

}  // namespace ncclbench::analysis
