#include <fmt/format.h>
#include <fmt/ranges.h>

#include "results/common/ranges.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"
#include "results/verdict/host_verdicts.hpp"

namespace ncclbench::diagnose::rules {
namespace {

Finding finding_for_links(const verdict::LinkList& links) {
  Finding finding{.severity = Severity::error};
  for (const verdict::Link* link : links) {
    finding.hosts.insert(finding.hosts.end(), {link->a, link->b});
    for (const std::string& adapter : link->worst->adapters) {
      if (!adapter.empty()) finding.interfaces.push_back(adapter);
    }
    add_evidence(finding, Grade::observed, verdict::describe_link(*link));
  }
  return finding;
}

Findings check_bad_pair(const analysis::ReportIndex& report_index) {
  if (!verdict::has_unclear_host(report_index.report)) return {};
  const verdict::HostVerdicts host_verdicts(report_index);
  const verdict::LinkList& links = host_verdicts.isolation.unexplained;
  if (links.empty()) return {};
  Finding finding = finding_for_links(links);
  finding.summary = links.size() == 1
                        ? fmt::format("the pair of {} and {} is bad", links[0]->a, links[0]->b)
                        : fmt::format("{} pairs are bad, and no single host explains them", links.size());
  finding.fix =
      "trace each pair's route (ibtracert, or traceroute) and check the switch ports that they share";
  if (host_verdicts.verdicts.size() == 2) {
    finding.summary += ": either host may be at fault, or the path between them";
    finding.fix = "test each of the two with a third host";
  }
  return {finding};
}

Findings check_slow_uplink(const analysis::ReportIndex& report_index) {
  if (!verdict::has_unclear_host(report_index.report)) return {};
  const verdict::HostVerdicts host_verdicts(report_index);
  const verdict::FaultIsolation& isolation = host_verdicts.isolation;
  if (isolation.partitions.empty()) return {};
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
  finding.fix =
      "check the links between these groups' switches for ports that are down, slow or oversubscribed";
  return {finding};
}

}  // namespace

Rule net_bad_pair() {
  return {
      .id = ids::net_bad_pair,
      .title = "The path between two hosts is bad",
      .explanation =
          "A pair of hosts is slow or fails in an acceptance test, and neither host is bad with most others. "
          "The cause is then likely a cable or port between switches, on the route that this pair takes. "
          "Both hosts are `unclear`, and neither fails.",
      .check = check_bad_pair,
      .consequences = {ids::net_slow_link}};
}

Rule net_slow_uplink() {
  return {.id = ids::net_slow_uplink,
          .title = "The path between two groups of hosts is slow",
          .explanation =
              "In an acceptance test the hosts fall into groups: pairs within a group are fine, and at least "
              "three quarters of the pairs between groups are not. That indicates a slow or broken uplink "
              "between switches, so no host fails.",
          .check = check_slow_uplink,
          .consequences = {ids::net_slow_link}};
}

}  // namespace ncclbench::diagnose::rules
