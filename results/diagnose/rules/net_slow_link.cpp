#include <fmt/format.h>
#include <fmt/ranges.h>

#include "results/diagnose/evidence.hpp"
#include "results/diagnose/paths.hpp"
#include "results/diagnose/rule.hpp"
#include "results/diagnose/usage.hpp"
#include "results/support/text.hpp"
#include "results/support/units.hpp"

namespace ncclbench::rules {
namespace {

Findings check_slow_link(const Cluster& cluster) {
  const std::vector<Path>& paths = cluster.report.paths;
  std::map<std::string, PathList> slow_by_network;
  for (const Path* path : slow_paths(paths)) slow_by_network[path->network].push_back(path);
  std::map<std::string, Carriers> carriers = carriers_by_host(cluster);
  const std::map<std::string, double> usual = usual_rates(paths);

  Findings findings;
  for (const auto& [network, slow] : slow_by_network) {
    if (std::none_of(slow.begin(), slow.end(), [](const Path* path) { return path->rates_Gbps.size() > 1; }))
      continue;
    const std::set<const Path*> is_slow(slow.begin(), slow.end());
    PathList good;
    for (const Path& path : paths) {
      if (path.network == network && !path.rates_Gbps.empty() && !is_slow.contains(&path))
        good.push_back(&path);
    }

    Finding& finding = findings.emplace_back(Finding{.severity = Severity::info});
    blame_paths(finding, slow, good);
    double slowest = usual.at(network);
    for (const Path* path : slow) {
      if (carriers[path->from].bytes.contains(path->interface)) finding.severity = Severity::warning;
      slowest = std::min(slowest, best_rate(*path));
      add_evidence(finding, Grade::observed,
                   fmt::format("{} to {}: {}", path->from, path->to, format_rate(best_rate(*path))));
    }
    finding.summary =
        fmt::format("{}{} reaches {}, where the other paths reach {}", fmt::join(finding.interfaces, ","),
                    on_hosts(finding.hosts), format_rate(slowest), format_rate(usual.at(network)));
    finding.fix =
        fmt::format("check the cable, switch port and shaping{1}: ethtool {0}; tc qdisc show dev {0}",
                    shell_word(finding.interfaces.front()), on_hosts(finding.hosts));
  }
  return findings;
}

}  // namespace

Rule net_slow_link() {
  return {.id = "net.slow-link",
          .title = "One host's link is slow",
          .explanation =
              "Probes to or from one host reach less than three quarters of what is usual on that network, "
              "also when they are repeated. A ring runs at the speed of its slowest link. The host's paths "
              "to other partners tell a slow host from a slow path between two. Rates above 8 Gbit/s are not "
              "judged, since one TCP stream then measures the processor.",
          .check = check_slow_link,
          .consequences = {"run.straggler", "run.noisy", "net.packet-loss"}};
}

}  // namespace ncclbench::rules
