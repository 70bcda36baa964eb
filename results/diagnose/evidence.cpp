#include "results/diagnose/evidence.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iterator>
#include <set>

#include "results/analysis/late_ranks.hpp"
#include "results/analysis/rails.hpp"
#include "results/analysis/symptoms.hpp"
#include "results/common/ranges.hpp"
#include "results/common/text.hpp"

namespace ncclbench::diagnose {

void add_evidence(Finding& finding, Grade grade, std::string text) {
  constexpr std::size_t most_lines = 6;
  const auto same = [&](const Evidence& line) { return line.text == text; };
  if (finding.evidence.size() >= most_lines ||
      std::any_of(finding.evidence.begin(), finding.evidence.end(), same))
    return;
  finding.evidence.push_back({grade, std::move(text)});
}

Findings from_events(const analysis::ReportIndex& report_index, const std::string& id, std::string summary,
                     std::string fix) {
  return from_events(report_index, report_index.events(id), std::move(summary), std::move(fix));
}

Findings from_events(const analysis::ReportIndex& report_index, const analysis::Events& events,
                     std::string summary, std::string fix) {
  if (events.empty()) return {};
  const Report& report = report_index.report;
  const bool suspects_count = analysis::lacks_cause(report);
  const bool nothing_else = analysis::lacks_any_clue(report);
  Finding finding{.summary = std::move(summary), .fix = std::move(fix)};
  bool is_stated = false;
  for (const Event* event : events) {
    const Weight weight = event->weight.value_or(Weight::fatal);
    if (weight == Weight::suspect && !suspects_count) continue;
    const bool drag_was_fatal = !event->kind.starts_with(logged::prefix) && nothing_else;
    if (weight != Weight::drag || drag_was_fatal) finding.severity = Severity::error;
    is_stated |=
        (weight == Weight::fatal && !event->details.contains(logged::doubt)) || weight == Weight::neutral;
    add_culprit(finding, *event);
  }
  if (finding.evidence.empty()) return {};
  finding.guess = finding.severity == Severity::error && !is_stated;
  if (finding.guess) cite_doubt(finding, *events.front());
  if (!report.is_from_logs()) {
    finding.summary += on_hosts(finding.hosts);
    return {finding};
  }
  add_hosts_of_ranks(finding, report);
  finding.summary += on_culprits(finding);
  return {finding};
}

void add_hosts_of_ranks(Finding& finding, const Report& report) {
  const std::set<int> culprits(finding.ranks.begin(), finding.ranks.end());
  for (const Rank& rank : report.ranks) {
    if (culprits.contains(rank.rank)) finding.hosts.push_back(rank.host);
  }
}

void add_ranks_of_hosts(Finding& finding, const Report& report) {
  const std::set<std::string> culprits(finding.hosts.begin(), finding.hosts.end());
  for (const Rank& rank : report.ranks) {
    if (culprits.contains(rank.host)) finding.ranks.push_back(rank.rank);
  }
}

void add_only_rank_of_host(Finding& finding, const Report& report) {
  if (!finding.ranks.empty() || sorted_unique(finding.hosts).size() != 1 ||
      report.rank_count != std::ssize(report.ranks))
    return;
  add_ranks_of_hosts(finding, report);
  if (finding.ranks.size() > 1) finding.ranks.clear();
}

void cite_doubt(Finding& finding, const Event& event) {
  if (event.details.contains(logged::doubt))
    add_evidence(finding, Grade::declared, "this may not be the cause: " + event.details.at(logged::doubt));
}

void cite_setting(Finding& finding, const analysis::ReportIndex& report_index, std::string_view name) {
  const Event* setting = analysis::logged_setting(report_index, name);
  if (setting != nullptr) add_log_evidence(finding, *setting);
}

std::string on_culprits(const Finding& finding) {
  if (finding.ranks.empty()) return on_hosts(finding.hosts);
  const std::string ranks = format_ranks(finding.ranks);
  return finding.hosts.empty() ? " on " + ranks : fmt::format("{} ({})", on_hosts(finding.hosts), ranks);
}

std::string on_hosts(const std::vector<std::string>& hosts) {
  return hosts.empty() ? "" : " on " + format_hosts(hosts);
}

std::string culprits_of(const Finding& finding) {
  return (finding.ranks.empty() ? "a rank" : format_ranks(finding.ranks)) + on_hosts(finding.hosts);
}

bool flag_outliers(Finding& finding, const analysis::ReportIndex& report_index, Grade grade,
                   const std::string& what,
                   const std::function<std::optional<std::string>(const Process&)>& value_in) {
  std::map<std::string, std::vector<const Process*>> by_value;
  for (const Process& process : report_index.report.processes) {
    if (const std::optional<std::string> value = value_in(process)) by_value[*value].push_back(&process);
  }
  if (by_value.size() < 2) return false;

  // The largest group first; of equal ones, that of the earliest process.
  std::vector<std::pair<std::string, std::vector<const Process*>>> value_groups(by_value.begin(),
                                                                                by_value.end());
  std::sort(value_groups.begin(), value_groups.end(), [](const auto& a, const auto& b) {
    return std::pair(b.second.size(), a.second.front()) < std::pair(a.second.size(), b.second.front());
  });
  std::vector<std::string> parts;
  for (const auto& [value, processes] : value_groups) {
    Finding camp;
    for (const Process* process : processes) {
      add_culprit_process(camp, report_index, *process);
      if (!parts.empty()) add_culprit_process(finding, report_index, *process);
    }
    if (parts.size() < 4) parts.push_back(fmt::format("{} for {}", value, culprits_of(camp)));
  }
  add_evidence(finding, grade, fmt::format("{} is {}", what, fmt::join(parts, ", but ")));
  return true;
}

std::vector<std::string> flag_differing_settings(Finding& finding, const analysis::ReportIndex& report_index,
                                                 Settings Process::*map,
                                                 const std::function<bool(const std::string&)>& matters) {
  std::set<std::string> keys;
  for (const Process& process : report_index.report.processes) {
    for (const auto& [key, value] : process.*map) keys.insert(key);
  }
  std::vector<std::string> differing;
  for (const std::string& key : keys) {
    const auto value_in = [&](const Process& process) -> std::optional<std::string> {
      if (process.options.empty()) return std::nullopt;  // only a live run knows that a key is not set
      return (process.*map).contains(key) ? (process.*map).at(key) : "not set";
    };
    if (matters(key) && flag_outliers(finding, report_index, Grade::observed, key, value_in))
      differing.push_back(key);
  }
  return differing;
}

void add_culprits_of_paths(Finding& finding, const analysis::ProbeResults& bad,
                           const analysis::ProbeResults& good) {
  if (finding.hosts.empty())
    finding.hosts = analysis::hosts_to_blame(analysis::pairs_of(bad), analysis::pairs_of(good));
  const std::set<std::string> blamed(finding.hosts.begin(), finding.hosts.end());
  for (const ProbeResult* path : bad) {
    if (blamed.contains(path->from)) finding.interfaces.push_back(path->interface);
    if (blamed.contains(path->to)) finding.interfaces.push_back(path->peer_interface);
  }
  finding.interfaces = sorted_unique(std::move(finding.interfaces));
}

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

void add_log_evidence(Finding& finding, const Event& event) {
  add_evidence(finding, event.line || event.text.starts_with("NCCL ") ? Grade::declared : Grade::observed,
               analysis::quote(event));
}

void add_culprit(Finding& finding, const Event& event) {
  constexpr std::size_t lines_for_any_host = 2;
  constexpr std::size_t lines_for_new_hosts = 4;
  const bool new_host = finding.hosts.empty() || finding.hosts.back() != event.host;
  const std::size_t room = new_host && !event.host.empty() ? lines_for_new_hosts : lines_for_any_host;
  if (!event.line || finding.evidence.size() < room) add_log_evidence(finding, event);
  if (!event.host.empty()) finding.hosts.push_back(event.host);
  // A line that lists ranks was written by another.
  if (event.details.contains("ranks") && event.line) {
    if (!event.host.empty()) finding.hosts.pop_back();
  } else if (event.rank) {
    finding.ranks.push_back(*event.rank);
  }
  for (const char* key : {"ranks", "more_ranks"}) {
    if (event.line)
      std::ranges::copy(parse_numbers(value_of(event.details, key)), std::back_inserter(finding.ranks));
  }
}

void add_culprit_by_address(Finding& finding, const analysis::ReportIndex& report_index, const Event& event) {
  add_log_evidence(finding, event);
  if (event.details.contains("address"))
    finding.hosts.push_back(analysis::host_called(report_index, event.details.at("address")));
}

void add_log_evidence_by_host(Finding& finding, const analysis::Events& events) {
  constexpr std::size_t most_culprits = 2;
  const std::set<std::string> culprits(finding.hosts.begin(), finding.hosts.end());
  std::set<std::string> heard;
  for (const Event* event : events) {
    if (heard.size() < most_culprits && culprits.contains(event->host) && heard.insert(event->host).second)
      add_log_evidence(finding, *event);
  }
  const auto other = std::find_if(events.begin(), events.end(),
                                  [&](const Event* event) { return !culprits.contains(event->host); });
  if (other != events.end()) add_log_evidence(finding, **other);
}

Finding describe_timeout(const analysis::ReportIndex& report_index, const Event& timeout) {
  const analysis::LateRanks late = analysis::late_ranks(report_index);
  Finding finding{
      .severity = Severity::error, .ranks = late.ranks, .guess = late.is_guess && !late.ranks.empty()};
  add_log_evidence(finding, timeout);
  if (late.ranks.empty()) return finding;
  add_evidence(finding, Grade::declared, late.reason);
  add_hosts_of_ranks(finding, report_index.report);
  finding.summary = "the others wait for " + culprits_of(finding);
  finding.fix = fmt::format(
      "read the last output of {}. While the job hangs, py-spy dump --pid PID or gdb -p PID -batch -ex bt "
      "shows where it stopped",
      culprits_of(finding));
  return finding;
}

Findings from_variants(const analysis::ReportIndex& report_index, const std::string& id,
                       const std::vector<Variant>& variants) {
  return from_variants(report_index, report_index.events(id), variants);
}

Findings from_variants(const analysis::ReportIndex& report_index, const analysis::Events& events,
                       const std::vector<Variant>& variants) {
  for (const Variant& variant : variants) {
    const auto shows_it = [&](const Event* event) { return analysis::mentions_any(*event, variant.phrases); };
    if (variant.phrases.empty() || std::any_of(events.begin(), events.end(), shows_it))
      return from_events(report_index, events, variant.summary, variant.fix);
  }
  return {};
}

void add_culprit_port(Finding& finding, const Host& host, const RdmaPort& port, Grade grade,
                      const std::string& text) {
  finding.hosts.push_back(host.name);
  finding.interfaces.push_back(port.name);
  add_evidence(finding, grade, fmt::format("{} on {}: {}", analysis::describe_port(port), host.name, text));
}

void add_culprit_process(Finding& finding, const analysis::ReportIndex& report_index,
                         const Process& process) {
  const std::vector<int>& ranks = report_index.ranks_of(process);
  finding.ranks.insert(finding.ranks.end(), ranks.begin(), ranks.end());
  if (!process.host.empty()) finding.hosts.push_back(process.host);
}

}  // namespace ncclbench::diagnose
