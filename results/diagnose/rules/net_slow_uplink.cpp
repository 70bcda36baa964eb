#include <fmt/format.h>
#include <fmt/ranges.h>

#include "results/common/ranges.hpp"
#include "results/common/text.hpp"
#include "results/common/units.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/reproduction.hpp"
#include "results/diagnose/rule.hpp"
#include "results/verdict/host_verdicts.hpp"

namespace ncclbench::diagnose::rules {
namespace {

constexpr const char* uplink_fix =
    "check the links between these switches and the spine for ports that are down, slow or have errors";

/// Leaves with equally many hosts are built alike, so the most common number of uplinks is the planned one.
Findings check_cables(const Fabric& fabric) {
  std::map<std::size_t, std::size_t> leaves_with;
  std::vector<std::size_t> host_counts;
  for (const Switch& each : fabric.switches) {
    if (!each.hosts.empty()) host_counts.push_back(each.hosts.size());
  }
  if (!fabric.lists_cables() || host_counts.size() < 3) return {};
  std::ranges::sort(host_counts);
  // A spine may have a manager's adapter on it, and a half-empty leaf fewer uplinks by design.
  const auto is_full_leaf = [&](const Switch& each) {
    return 3 * each.hosts.size() >= 2 * host_counts[host_counts.size() / 2];
  };
  for (const Switch& each : fabric.switches)
    leaves_with[each.switches.size()] += is_full_leaf(each) ? 1U : 0U;
  const std::size_t planned = std::ranges::max_element(leaves_with, {}, [](const auto& entry) {
                                return std::pair(entry.second, entry.first);
                              })->first;

  Finding finding{.fix = "iblinkinfo --down lists the ports that are down: reseat or replace those cables"};
  std::map<std::size_t, std::vector<std::string>> by_count;
  for (const Switch& each : fabric.switches) {
    if (!is_full_leaf(each) || each.switches.size() >= planned) continue;
    finding.switches.push_back(each.name);
    by_count[each.switches.size()].push_back(each.name);
  }
  if (finding.switches.empty()) return {};
  finding.summary = fmt::format("{} of {} leaves {} fewer than {} uplinks, which is the most common number",
                                finding.switches.size(), host_counts.size(),
                                finding.switches.size() == 1 ? "has" : "have", planned);
  for (const auto& [count, names] : by_count)
    add_evidence(finding, Grade::declared,
                 fmt::format("{}: {}", count_of(count, "uplink"), fmt::join(sorted_unique(names), ", ")));
  return {finding};
}

std::string describe_load(const verdict::WeakLeaf& weak) {
  return fmt::format("with {} at once, it carried at most {} GB/s in {}, where {} are due",
                     count_of(static_cast<std::size_t>(weak.best->pairs), "pair"),
                     format_figure(weak.best->total_GBps), count_of(weak.bad_tests, "test"),
                     format_figure(weak.due_GBps));
}

Finding describe_weak_leaves(const analysis::ReportIndex& report_index,
                             const std::vector<verdict::WeakLeaf>& leaves) {
  const verdict::WeakLeaf& first = leaves.front();
  if (first.leaf.empty()) {
    return {.summary =
                fmt::format("{} share an uplink that carries {:.0f}% of what they reach one at a time",
                            format_hosts(first.best->hosts), 100 * first.best->total_GBps / first.due_GBps),
            .evidence = {{Grade::observed, describe_load(first)}},
            .fix =
                "that is a fault unless the fabric is oversubscribed by design. With --fabric FILE, each "
                "leaf is compared with the others"};
  }
  Finding finding{.severity = Severity::error, .fix = uplink_fix};
  for (const verdict::WeakLeaf& weak : leaves) {
    finding.switches.push_back(weak.leaf);
    add_evidence(finding, Grade::observed, fmt::format("{}: {}", weak.leaf, describe_load(weak)));
  }
  finding.summary = leaves.size() == 1
                        ? fmt::format("the uplink of {} carries {:.0f}% of what it should", first.leaf,
                                      100 * first.best->total_GBps / first.due_GBps)
                        : fmt::format("the uplinks of {} carry too little", format_hosts(finding.switches));
  std::vector<std::string> hosts = first.hosts;
  for (const HostVerdict& own : report_index.report.verdicts) {
    if (own.verdict == HostResult::fail) std::erase(hosts, own.host);
  }
  if (const std::string command = hosts.size() < 2 ? "" : command_to_repeat(report_index, hosts);
      !command.empty())
    finding.fix += "\nto repeat the test: " + command;
  return finding;
}

Finding describe_partitions(const verdict::FaultIsolation& isolation) {
  Finding finding = finding_for_links(isolation.between_islands);
  finding.evidence.resize(std::min<std::size_t>(finding.evidence.size(), 3));
  std::vector<std::string> groups;
  for (const std::vector<std::string>& partition : isolation.partitions)
    groups.push_back(format_hosts(partition));
  if (groups.size() == 1) groups.emplace_back("the others");
  finding.summary =
      fmt::format("the uplink between {} is slow or broken, while each group is fine within itself",
                  fmt::join(groups, " and "));
  add_evidence(finding, Grade::observed,
               fmt::format("{} pairs that cross it are bad", isolation.between_islands.size()));
  finding.fix = uplink_fix;
  return finding;
}

Findings check_slow_uplink(const analysis::ReportIndex& report_index) {
  const Report& report = report_index.report;
  Findings findings = report.fabric ? check_cables(*report.fabric) : Findings();
  if (report.verdicts.empty() || (!verdict::has_unclear_host(report) && report.uplinks.empty()))
    return findings;
  const verdict::HostVerdicts host_verdicts(report_index);
  if (!host_verdicts.uplinks.weak.empty())
    findings.push_back(describe_weak_leaves(report_index, host_verdicts.uplinks.weak));
  if (!host_verdicts.isolation.partitions.empty())
    findings.push_back(describe_partitions(host_verdicts.isolation));
  return findings;
}

}  // namespace

Rule net_slow_uplink() {
  return {.id = ids::net_slow_uplink,
          .title = "A switch's uplinks carry too little",
          .explanation =
              "In an acceptance test that knows the switches, all of a leaf's hosts send outward at once, "
              "and it carries "
              "less than they reach one at a time, and less than most leaves do. Without the switches, the "
              "hosts fall into "
              "groups that are fine within themselves, with at least three quarters of the pairs between "
              "them bad; or a few "
              "hosts are slow only when they send at once, which is a warning. No host fails for it. In the "
              "output of "
              "ibnetdiscover, it is a leaf with fewer uplinks than most have.",
          .check = check_slow_uplink,
          .consequences = {ids::net_slow_link}};
}

}  // namespace ncclbench::diagnose::rules
