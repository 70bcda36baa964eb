#include "results/diagnose/testimony.hpp"

#include <fmt/format.h>

#include <set>

#include "results/diagnose/evidence.hpp"
#include "results/support/address.hpp"
#include "results/support/text.hpp"

namespace ncclbench {
namespace {

template <class Range>
bool mentions_one_of(const Event& event, const Range& phrases) {
  const std::string text = lower_case(event.text + " " + value_of(event.details, "reason"));
  return std::any_of(phrases.begin(), phrases.end(),
                     [&](std::string_view phrase) { return contains(text, lower_case(phrase)); });
}

}  // namespace

std::string quote(const Event& event) {
  return event.line ? fmt::format("{}:{}: {}", event.file, *event.line, event.text) : event.text;
}

void cite(Finding& finding, const Event& event) {
  add_evidence(finding, event.line || event.text.starts_with("NCCL ") ? Grade::declared : Grade::observed,
               quote(event));
}

void accuse(Finding& finding, const Event& event) {
  constexpr std::size_t lines_for_any_host = 2;
  constexpr std::size_t lines_for_new_hosts = 4;
  const bool new_host = finding.hosts.empty() || finding.hosts.back() != event.host;
  const std::size_t room = new_host && !event.host.empty() ? lines_for_new_hosts : lines_for_any_host;
  if (!event.line || finding.evidence.size() < room) cite(finding, event);
  if (!event.host.empty()) finding.hosts.push_back(event.host);
  if (event.rank) finding.ranks.push_back(*event.rank);
}

void accuse_by_address(Finding& finding, const Cluster& cluster, const Event& event) {
  cite(finding, event);
  if (event.details.contains("address"))
    finding.hosts.push_back(host_called(cluster, event.details.at("address")));
  if (const auto rank = parse_number<int>(value_of(event.details, "culprit"))) finding.ranks.push_back(*rank);
}

void cite_each_host(Finding& finding, const Events& events) {
  constexpr std::size_t most_culprits = 2;
  const std::set<std::string> culprits(finding.hosts.begin(), finding.hosts.end());
  std::set<std::string> heard;
  for (const Event* event : events) {
    if (heard.size() < most_culprits && culprits.contains(event->host) && heard.insert(event->host).second)
      cite(finding, *event);
  }
  const auto other = std::find_if(events.begin(), events.end(),
                                  [&](const Event* event) { return !culprits.contains(event->host); });
  if (other != events.end()) cite(finding, **other);
}

bool mentions(const Event& event, Phrases phrases) { return mentions_one_of(event, phrases); }

Events mentioning(const Events& events, Phrases phrases) {
  Events found = events;
  std::erase_if(found, [&](const Event* event) { return !mentions(*event, phrases); });
  return found;
}

std::string detail_of(const Events& events, const std::string& key, std::string_view otherwise) {
  for (const Event* event : events) {
    if (event->details.contains(key)) return event->details.at(key);
  }
  return std::string(otherwise);
}

std::string host_word(const Events& events) {
  for (const Event* event : events) {
    if (!event->host.empty() && !event->host.starts_with('-')) return shell_word(event->host);
  }
  return "HOST";
}

std::string host_called(const Cluster& cluster, const std::string& peer) {
  if (const std::optional<IpAddress> address = IpAddress::parse(peer)) {
    const auto& holders = cluster.hosts_at(address->text());
    return holders.size() == 1 ? holders.front()->name : address->text();
  }
  // "n1.cluster" and "n1-ib" are n1.
  const std::string name = peer.substr(0, peer.find('.'));
  for (const std::string& known : {name, name.substr(0, name.rfind('-'))}) {
    if (cluster.host(known) != nullptr) return known;
  }
  return peer;
}

Findings from_variants(const Cluster& cluster, const std::string& id, const std::vector<Variant>& variants) {
  const Events& events = cluster.events(id);
  for (const Variant& variant : variants) {
    const auto shows_it = [&](const Event* event) { return mentions_one_of(*event, variant.phrases); };
    if (variant.phrases.empty() || std::any_of(events.begin(), events.end(), shows_it))
      return from_events(cluster, events, variant.summary, variant.fix);
  }
  return {};
}

}  // namespace ncclbench
