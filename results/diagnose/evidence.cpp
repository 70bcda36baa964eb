#include "results/diagnose/evidence.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "results/diagnose/symptoms.hpp"
#include "results/support/ranges.hpp"
#include "results/support/text.hpp"

namespace ncclbench {

void add_evidence(Finding& finding, Grade grade, std::string text) {
  constexpr std::size_t most_lines = 6;
  const auto same = [&](const Evidence& line) { return line.text == text; };
  if (finding.evidence.size() >= most_lines ||
      std::any_of(finding.evidence.begin(), finding.evidence.end(), same))
    return;
  finding.evidence.push_back({grade, std::move(text)});
}

Findings from_events(const Cluster& cluster, const std::string& id, std::string summary, std::string fix) {
  return from_events(cluster, cluster.events(id), std::move(summary), std::move(fix));
}

Findings from_events(const Cluster& cluster, const Events& events, std::string summary, std::string fix) {
  if (events.empty()) return {};
  const bool suspects_count = lacks_cause(cluster.report);
  const bool nothing_else = lacks_any_lead(cluster.report);
  Finding finding{.summary = std::move(summary), .fix = std::move(fix)};
  for (const Event* event : events) {
    const Weight weight = event->weight.value_or(Weight::fatal);
    if (weight == Weight::suspect && !suspects_count) continue;
    const bool drag_was_fatal = !event->kind.starts_with(logged::prefix) && nothing_else;
    if (weight != Weight::drag || drag_was_fatal) finding.severity = Severity::error;
    accuse(finding, *event);
  }
  if (finding.evidence.empty()) return {};
  finding.summary += on_hosts(finding.hosts);
  return {finding};
}

std::string on_hosts(const std::vector<std::string>& hosts) {
  return hosts.empty() ? "" : " on " + format_hosts(hosts);
}

std::string culprits_of(const Finding& finding) {
  return (finding.ranks.empty() ? "a rank" : format_ranks(finding.ranks)) + on_hosts(finding.hosts);
}

bool blame_dissenters(Finding& finding, const Cluster& cluster, Grade grade, const std::string& what,
                      const std::function<std::optional<std::string>(const Process&)>& value_in) {
  std::map<std::string, std::vector<const Process*>> by_value;
  for (const Process& process : cluster.report.processes) {
    if (const std::optional<std::string> value = value_in(process)) by_value[*value].push_back(&process);
  }
  if (by_value.size() < 2) return false;

  // The largest camp first; of equal ones, that of the earliest process.
  std::vector<std::pair<std::string, std::vector<const Process*>>> camps(by_value.begin(), by_value.end());
  std::sort(camps.begin(), camps.end(), [](const auto& a, const auto& b) {
    return std::pair(b.second.size(), a.second.front()) < std::pair(a.second.size(), b.second.front());
  });
  std::vector<std::string> parts;
  for (const auto& [value, processes] : camps) {
    Finding camp;
    for (const Process* process : processes) {
      blame(camp, cluster, *process);
      if (!parts.empty()) blame(finding, cluster, *process);
    }
    if (parts.size() < 4) parts.push_back(fmt::format("{} for {}", value, culprits_of(camp)));
  }
  add_evidence(finding, grade, fmt::format("{} is {}", what, fmt::join(parts, ", but ")));
  return true;
}

std::vector<std::string> blame_differences(Finding& finding, const Cluster& cluster, Settings Process::*map,
                                           const std::function<bool(const std::string&)>& matters) {
  std::set<std::string> keys;
  for (const Process& process : cluster.report.processes) {
    for (const auto& [key, value] : process.*map) keys.insert(key);
  }
  std::vector<std::string> differing;
  for (const std::string& key : keys) {
    const auto value_in = [&](const Process& process) -> std::optional<std::string> {
      if (process.options.empty()) return std::nullopt;  // only a live run knows that a key is not set
      return (process.*map).contains(key) ? (process.*map).at(key) : "not set";
    };
    if (matters(key) && blame_dissenters(finding, cluster, Grade::observed, key, value_in))
      differing.push_back(key);
  }
  return differing;
}

void blame_paths(Finding& finding, const PathList& bad, const PathList& good) {
  if (finding.hosts.empty()) finding.hosts = hosts_to_blame(pairs_of(bad), pairs_of(good));
  const std::set<std::string> blamed(finding.hosts.begin(), finding.hosts.end());
  for (const Path* path : bad) {
    if (blamed.contains(path->from)) finding.interfaces.push_back(path->interface);
    if (blamed.contains(path->to)) finding.interfaces.push_back(path->peer_interface);
  }
  finding.interfaces = sorted_unique(std::move(finding.interfaces));
}

}  // namespace ncclbench
