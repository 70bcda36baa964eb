#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "results/diagnose/cluster.hpp"
#include "results/model/event_kinds.hpp"

namespace ncclbench {

// Events as the witnesses of a finding.

using Events = std::vector<const Event*>;
using Phrases = std::initializer_list<std::string_view>;

/// "job.log:12: text".
std::string quote(const Event& event);

/// Adds the event as evidence, unless the finding has enough.
void cite(Finding& finding, const Event& event);

/// Cites the event, and blames its host and rank. Of the many lines that one host repeats, two are cited.
void accuse(Finding& finding, const Event& event);

/// The same for an event that knows its culprit by the detail "address", and not as the one who spoke.
void accuse_by_address(Finding& finding, const Cluster& cluster, const Event& event);

/// Cites the first event of each host, for a few hosts, the culprits first.
void cite_each_host(Finding& finding, const Events& events);

/// Whatever the case of its letters.
bool mentions(const Event& event, Phrases phrases);
Events mentioning(const Events& events, Phrases phrases);

/// The first value that any of the events has for a key of `Event::details`.
std::string detail_of(const Events& events, const std::string& key, std::string_view otherwise = "");

/// The first host that any of the events names, as a word of a command.
std::string host_word(const Events& events);

/// The name of the host that a log calls by this address or name.
std::string host_called(const Cluster& cluster, const std::string& peer);

/// One way in which a fault shows, and what mends it.
struct Variant {
  std::vector<std::string_view> phrases;  // none for the last, which takes what is left
  std::string summary;
  std::string fix;
};

/// As `from_events`, in the words of the first variant that an event mentions.
Findings from_variants(const Cluster& cluster, const std::string& id, const std::vector<Variant>& variants);

}  // namespace ncclbench
