#include <fmt/format.h>

#include "results/common/ranges.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

Findings check_name_resolution(const analysis::ReportIndex& report_index) {
  Findings findings = from_events(report_index, ids::net_name_resolution, "", "");
  if (findings.empty()) return {};
  // In a log the host of an event is the one that asked, and the culprit is the name that it asked for.
  Finding& finding = findings.front();
  finding.hosts.clear();
  finding.ranks.clear();
  for (const Event* event : report_index.events(ids::net_name_resolution)) {
    const std::string name = event->line ? value_of(event->details, "name") : event->host;
    if (!name.empty()) finding.hosts.push_back(name);
  }
  const bool named = !finding.hosts.empty();
  finding.summary = (named ? "the name " + format_hosts(finding.hosts) : "a host name") + " does not resolve";
  finding.fix = fmt::format(
      "getent hosts {}  # on every host\ncorrect the name, add it to DNS or /etc/hosts, or give an address "
      "in its place",
      named ? shell_word(finding.hosts.front()) : "NAME");
  return findings;
}

}  // namespace

Rule net_name_resolution() {
  return {.id = ids::net_name_resolution,
          .title = "A host name does not resolve",
          .explanation =
              "A launcher or a rank cannot turn a host's name into an address. Every host must resolve every "
              "other, since daemons start each other and ranks connect to rank 0 by name. In Kubernetes a "
              "pod's name resolves only once the pod is ready and its headless Service exists. A failure is "
              "not reported if a later attempt succeeds.",
          .check = check_name_resolution,
          .consequences = {ids::launch_ssh, ids::launch_daemon}};
}

}  // namespace ncclbench::diagnose::rules
