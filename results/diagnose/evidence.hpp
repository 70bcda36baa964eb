#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "results/analysis/events.hpp"
#include "results/analysis/paths.hpp"
#include "results/analysis/report_index.hpp"
#include "results/verdict/fault_isolation.hpp"

namespace ncclbench::diagnose {

// Pieces that several rules build their findings from.

/// Adds a line, unless the finding has it or has several already.
void add_evidence(Finding& finding, Grade grade, std::string text);

/// The finding for the events whose kind is its id, with their hosts and ranks as the culprits. Nothing
/// without them. Their weights give the severity, and say whether it is a guess.
Findings from_events(const analysis::ReportIndex& report_index, const std::string& id, std::string summary,
                     std::string fix);
Findings from_events(const analysis::ReportIndex& report_index, const analysis::Events& events,
                     std::string summary, std::string fix);

/// " on n[1-3]", or nothing for no hosts.
std::string on_hosts(const std::vector<std::string>& hosts);

/// " on n3 (rank 2)", or as much of that as is known.
std::string on_culprits(const Finding& finding);

/// These complete the culprits from the placement of the ranks, as far as a log shows it.
void add_hosts_of_ranks(Finding& finding, const Report& report);
void add_ranks_of_hosts(Finding& finding, const Report& report);
void add_only_rank_of_host(Finding& finding, const Report& report);

/// Says why the job may have outlived the event, where the log gives a reason.
void cite_doubt(Finding& finding, const Event& event);

/// Cites the line in which a log prints a variable, where there is one.
void cite_setting(Finding& finding, const analysis::ReportIndex& report_index, std::string_view name);

/// "rank 2 on n3".
std::string culprits_of(const Finding& finding);

/// Compares one value across all the processes that have it. Where they differ, blames those outside the
/// largest group, adds a line that begins with `what`, and returns true.
bool flag_outliers(Finding& finding, const analysis::ReportIndex& report_index, Grade grade,
                   const std::string& what,
                   const std::function<std::optional<std::string>(const Process&)>& value_in);

/// The same for every key of a map such as `Process::settings`. Returns the keys that differ.
std::vector<std::string> flag_differing_settings(Finding& finding, const analysis::ReportIndex& report_index,
                                                 Settings Process::*map,
                                                 const std::function<bool(const std::string& key)>& matters);

/// Blames the fewest hosts that explain the bad paths, with their interfaces.
void add_culprits_of_paths(Finding& finding, const analysis::ProbeResults& bad,
                           const analysis::ProbeResults& good);

/// An error for these bad pairs of an acceptance test, which blames both ends of each.
Finding finding_for_links(const verdict::LinkList& links);

/// Adds the event as evidence, unless the finding has enough.
void add_log_evidence(Finding& finding, const Event& event);

/// Cites the event, and blames its host and rank. Of the many lines that one host repeats, two are cited.
void add_culprit(Finding& finding, const Event& event);

/// The same for an event that knows its culprit by the detail "address", and not as the process that logged
/// it.
void add_culprit_by_address(Finding& finding, const analysis::ReportIndex& report_index, const Event& event);

/// Cites the first event of each host, for a few hosts, the culprits first.
void add_log_evidence_by_host(Finding& finding, const analysis::Events& events);

/// The finding for a timeout in a log, with the ranks that the others waited for, where the log shows them.
Finding describe_timeout(const analysis::ReportIndex& report_index, const Event& timeout);

/// One way in which a fault shows, and what fixes it.
struct Variant {
  std::vector<std::string_view> phrases;  // none for the last, which takes what is left
  std::string summary;
  std::string fix;
};

/// As `from_events`, in the words of the first variant that an event mentions.
Findings from_variants(const analysis::ReportIndex& report_index, const std::string& id,
                       const std::vector<Variant>& variants);
Findings from_variants(const analysis::ReportIndex& report_index, const analysis::Events& events,
                       const std::vector<Variant>& variants);

/// Adds a port and its host to the culprits, with a line of evidence.
void add_culprit_port(Finding& finding, const Host& host, const RdmaPort& port, Grade grade,
                      const std::string& text);

/// Adds a process's ranks and host to a finding's culprits.
void add_culprit_process(Finding& finding, const analysis::ReportIndex& report_index, const Process& process);

}  // namespace ncclbench::diagnose
