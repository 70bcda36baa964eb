#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "results/diagnose/cluster.hpp"
#include "results/diagnose/paths.hpp"
#include "results/diagnose/testimony.hpp"

namespace ncclbench {

// Pieces that several rules build their findings from.

/// Adds a line, unless the finding has it or has several already.
void add_evidence(Finding& finding, Grade grade, std::string text);

/// The finding for the events whose kind is its id, with their hosts and ranks as the culprits. Nothing
/// without them. Their weights give the severity.
Findings from_events(const Cluster& cluster, const std::string& id, std::string summary, std::string fix);
Findings from_events(const Cluster& cluster, const Events& events, std::string summary, std::string fix);

/// " on n[1-3]", or nothing for no hosts.
std::string on_hosts(const std::vector<std::string>& hosts);

/// "rank 2 on n3".
std::string culprits_of(const Finding& finding);

/// Holds one value against all the processes that have it. Where they differ, blames those outside the
/// largest camp, adds a line that begins with `what`, and returns true.
bool blame_dissenters(Finding& finding, const Cluster& cluster, Grade grade, const std::string& what,
                      const std::function<std::optional<std::string>(const Process&)>& value_in);

/// The same for every key of a map such as `Process::settings`. Returns the keys that differ.
std::vector<std::string> blame_differences(Finding& finding, const Cluster& cluster, Settings Process::*map,
                                           const std::function<bool(const std::string& key)>& matters);

/// Blames the fewest hosts that explain the bad paths, with their interfaces.
void blame_paths(Finding& finding, const PathList& bad, const PathList& good);

}  // namespace ncclbench
