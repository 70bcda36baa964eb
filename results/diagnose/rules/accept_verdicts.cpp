#include <fmt/format.h>

#include "results/common/ranges.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

Finding finding_for_verdicts(const analysis::ReportIndex& cluster, HostResult result) {
  Finding finding{.severity = Severity::error};
  for (const HostVerdict& own : cluster.report.verdicts) {
    if (own.verdict != result) continue;
    finding.hosts.push_back(own.host);
    if (!own.reasons.empty()) add_evidence(finding, Grade::observed, own.host + ": " + own.reasons.front());
  }
  return finding;
}

Findings check_failed_hosts(const analysis::ReportIndex& cluster) {
  Finding finding = finding_for_verdicts(cluster, HostResult::fail);
  if (finding.hosts.empty()) return {};
  const bool all = finding.hosts.size() == cluster.report.verdicts.size() && finding.hosts.size() > 1;
  finding.summary = format_hosts(finding.hosts) + (all ? " all failed" : " failed");
  finding.fix =
      all ? "look for what they share: the settings, the switch, or a floor that is set too high"
          : "mend or send back these hosts; --good-hosts FILE writes a hostfile of those that passed";
  return {finding};
}

Findings check_unclear_hosts(const analysis::ReportIndex& cluster) {
  Finding finding = finding_for_verdicts(cluster, HostResult::unclear);
  finding.summary = format_hosts(finding.hosts) + " could be neither passed nor failed";
  for (const GroupTest& test : cluster.report.groups) {
    if (!test.hosts.empty() || test.failure.empty()) continue;
    add_evidence(finding, Grade::observed, fmt::format("{} names no host: {}", test.file, test.failure));
    if (finding.hosts.empty()) finding.summary = "a run failed on hosts that are not known";
  }
  if (finding.evidence.empty()) return {};
  finding.fix = "test these hosts again, together with at least two that have passed";
  return {finding};
}

}  // namespace

Rule accept_failed() {
  return {
      .id = ids::accept_failed,
      .title = "Hosts failed the acceptance test",
      .explanation =
          "A host fails where its set-up or equipment is at fault, where it fails by itself, or where all "
          "of its pairs (at least two) or most of them (at least three) are slow or fail. The report's "
          "`verdicts` have the reasons of each.",
      .check = check_failed_hosts,
      .consequences = {ids::net_slow_link}};
}

Rule accept_unclear() {
  return {
      .id = ids::accept_unclear,
      .title = "Hosts could not be judged",
      .explanation =
          "These hosts were not measured with a sound partner, or took part in a bad test that no one host "
          "explains. A missing measurement is never a pass.",
      .check = check_unclear_hosts};
}

}  // namespace ncclbench::diagnose::rules
