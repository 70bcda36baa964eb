#include <fmt/format.h>
#include <fmt/ranges.h>

#include "results/analysis/paths.hpp"
#include "results/analysis/usage.hpp"
#include "results/common/text.hpp"
#include "results/common/units.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

Findings check_slow_link(const analysis::ReportIndex& report_index) {
  const std::vector<ProbeResult>& paths = report_index.report.paths;
  std::map<std::string, analysis::ProbeResults> slow_by_network;
  for (const ProbeResult* path : analysis::slow_paths(paths)) slow_by_network[path->network].push_back(path);
  std::map<std::string, analysis::Carriers> carriers = analysis::carriers_by_host(report_index);
  const std::map<std::string, double> usual = analysis::usual_rates(paths);

  const auto has_not_failed = [&](const std::string& host) {
    const std::vector<HostVerdict>& verdicts = report_index.report.verdicts;
    const auto own = std::ranges::find(verdicts, host, &HostVerdict::host);
    return own == verdicts.end() || own->verdict != HostResult::fail;
  };
  Findings findings;
  for (const auto& [network, slow] : slow_by_network) {
    if (std::none_of(slow.begin(), slow.end(),
                     [](const ProbeResult* path) { return path->rates_Gbps.size() > 1; }))
      continue;
    const std::set<const ProbeResult*> is_slow(slow.begin(), slow.end());
    analysis::ProbeResults good;
    for (const ProbeResult& path : paths) {
      if (path.network == network && !path.rates_Gbps.empty() && !is_slow.contains(&path))
        good.push_back(&path);
    }

    Finding& finding = findings.emplace_back(Finding{.severity = Severity::info});
    add_culprits_of_paths(finding, slow, good);
    // An acceptance test has measured the same paths more often since.
    if (report_index.report.is_from_accept() && std::ranges::any_of(finding.hosts, has_not_failed)) {
      findings.pop_back();
      continue;
    }
    double slowest = usual.at(network);
    for (const ProbeResult* path : slow) {
      if (carriers[path->from].bytes.contains(path->interface)) finding.severity = Severity::warning;
      slowest = std::min(slowest, analysis::best_rate(*path));
      add_evidence(
          finding, Grade::observed,
          fmt::format("{} to {}: {}", path->from, path->to, format_rate(analysis::best_rate(*path))));
    }
    finding.summary =
        fmt::format("{}{} reaches {}, while the other paths reach {}", fmt::join(finding.interfaces, ","),
                    on_hosts(finding.hosts), format_rate(slowest), format_rate(usual.at(network)));
    finding.fix =
        fmt::format("check the cable, switch port and shaping{1}: ethtool {0}; tc qdisc show dev {0}",
                    shell_word(finding.interfaces.front()), on_hosts(finding.hosts));
  }
  return findings;
}

Findings check_logged_slow_link(const analysis::ReportIndex& report_index) {
  return from_events(
      report_index, ids::net_slow_link, "NCCL's diagnostics measured an RDMA bandwidth far from the median",
      "ncclbench accept under the same launcher tells whether the host or only one path is slow");
}

}  // namespace

Rule net_slow_link() {
  return {.id = ids::net_slow_link,
          .title = "One host's link is slow",
          .explanation =
              "Probes to or from one host reach less than three quarters of what is usual on that network, "
              "also when they are repeated. A ring runs at the speed of its slowest link. Probes to other "
              "partners show whether the host is slow or only one path. Rates above 8 Gbit/s are not judged, "
              "since one TCP stream is then limited by the CPU.",
          .check = check_slow_link,
          .consequences = {ids::run_straggler, ids::run_noisy, ids::net_packet_loss},
          .check_events = check_logged_slow_link};
}

}  // namespace ncclbench::diagnose::rules
