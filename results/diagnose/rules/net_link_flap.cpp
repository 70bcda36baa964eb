#include <fmt/format.h>
#include <fmt/ranges.h>

#include "results/analysis/leaves.hpp"
#include "results/analysis/timeline.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

Findings check_link_flap(const analysis::ReportIndex& report_index) {
  const Report& report = report_index.report;
  const std::vector<analysis::LinkFlap> flaps = analysis::link_flaps(report_index);
  if (flaps.empty()) return {};
  const analysis::Leaves leaves(report);
  // Links of their own, links that went down together, and links that the test does not use.
  std::array<Finding, 3> kinds{{{.severity = Severity::error},
                                {.severity = Severity::error, .guess = true},
                                {.severity = Severity::info}}};
  for (const analysis::LinkFlap& flap : flaps) {
    Finding& finding = kinds.at(!flap.carries_data ? 2 : flap.is_shared ? 1 : 0);
    finding.hosts.push_back(flap.host);
    finding.interfaces.push_back(flap.device);
    if (const std::string leaf = leaves.leaf_of(flap.host, flap.device); finding.guess && !leaf.empty())
      finding.switches.push_back(leaf);
    add_evidence(finding, Grade::observed,
                 fmt::format("on {}, {}", flap.host, analysis::describe_flap(report, flap)));
  }
  Findings findings;
  for (Finding& finding : kinds) {
    if (finding.hosts.empty()) continue;
    finding.summary = fmt::format("the link of {}{} went down{}",
                                  fmt::join(sorted_unique(finding.interfaces), ", "), on_hosts(finding.hosts),
                                  finding.guess ? " at the same time, which points to their switch"
                                  : finding.severity == Severity::info ? ", which this test does not use"
                                                                       : " during the test");
    finding.fix = finding.guess ? "read the switch's log for those times"
                                : fmt::format(
                                      "clean, reseat or replace the cable and its transceivers. The switch "
                                      "port's log and dmesg -T{} have the same times",
                                      on_hosts(finding.hosts));
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace

Rule net_link_flap() {
  return {.id = ids::net_link_flap,
          .title = "A link went down during the test",
          .explanation =
              "During an acceptance test a NIC lost its carrier, or an RDMA port's `link_downed` counter "
              "rose. TCP and "
              "NCCL wait for some seconds without an error, so a mean bandwidth hides this. The host fails. "
              "Where the "
              "links of three or more hosts go down within two seconds, their switch is suspected, and they "
              "are `unclear`.",
          .check = check_link_flap,
          .consequences = {ids::net_packet_loss, ids::net_slow_link},
          .blames_host = true};
}

}  // namespace ncclbench::diagnose::rules
