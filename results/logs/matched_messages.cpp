#include "results/logs/matched_messages.hpp"

#include <re2/re2.h>

#include <utility>

#include "results/common/text.hpp"
#include "results/common/units.hpp"
#include "results/model/event_kinds.hpp"

namespace ncclbench::logs {
namespace {

Weight weight_of(Role role) {
  switch (role) {
    case Role::likely:
    case Role::suspect: return Weight::suspect;
    case Role::slowdown: return Weight::drag;
    case Role::hint:
    case Role::fact: return Weight::neutral;
    default: return Weight::fatal;
  }
}

bool can_be_recovered(Role role) { return role >= Role::until_started && role <= Role::suspect; }

const Signature& signature_at(int place) { return signatures()[static_cast<std::size_t>(place)]; }

/// A host or rank that the message names outweighs the one that wrote it.
void take_culprit(LineOrigin& origin, Settings& details) {
  const auto host = details.extract("host");
  const auto rank = details.extract("rank");
  if (host) origin = {.host = host.mapped()};
  if (rank) origin.task = origin.rank = parse_number<int>(rank.mapped());
}

}  // namespace

std::string quotable(std::string_view text) {
  constexpr std::size_t longest_quote = 320;
  static const RE2 secret(
      R"(((?i:[\w-]*(?:token|secret|passw(?:or)?d|api[_-]?key|access[_-]?key|credentials?|signature))["']?(?:=|: )["']?|)"
      R"(--[\w-]*(?:token|key|password) |Bearer |://[^/ :@]+:)[^\s"'@,]{4,}|\b(?:hf_|ghp_|sk-|AKIA)\w{16,})",
      RE2::Latin1);
  std::string quote(trim(text).substr(0, 2 * longest_quote));
  RE2::GlobalReplace(&quote, secret, "\\1***");
  return printable(quote.size() > longest_quote ? quote.substr(0, longest_quote) + "..." : quote);
}

void MatchedMessages::start_file(const std::string& name, const Milestones& now) {
  files_.push_back(printable(name));
  at_file_starts_.push_back(now);
  open_message_.reset();
}

// Taking a line apart costs a hundred times more than matching it. A flood of lines uses up the shared
// budget, but each signature keeps a budget of its own.
bool MatchedMessages::can_afford(int place, std::size_t bytes) {
  constexpr std::size_t own = 16 * KiB;
  constexpr std::size_t shared = 12 * MiB;
  constexpr std::size_t overhead = 100;
  Samples& tally = tallies_[static_cast<std::size_t>(place)];
  if (tally.bytes > own && bytes_ > shared) return false;
  tally.bytes += bytes + overhead;
  bytes_ += bytes + overhead;
  return true;
}

// Of thousands of ranks, the one that says something else must still find room.
bool MatchedMessages::has_room(int place, const Settings& details) {
  constexpr std::size_t most_alike = 512;
  constexpr std::size_t most_of_a_signature = 2048;
  constexpr std::size_t most_in_all = 16384;
  constexpr std::size_t always = 8;
  Samples& tally = tallies_[static_cast<std::size_t>(place)];
  if (tally.messages >= most_of_a_signature || (tally.messages >= always && messages_.size() >= most_in_all))
    return false;
  if (++speakers_by_content_[{place, details}] > most_alike) return false;
  ++tally.messages;
  return true;
}

void MatchedMessages::record(int place, const readers::Line& line, const Milestones& now) {
  const Signature& signature = signature_at(place);
  std::optional<std::size_t>& latest = tallies_[static_cast<std::size_t>(place)].latest;
  if (is_exclusive(signature.role)) open_message_.reset();
  if (!can_afford(place, line.text.size())) {
    if (latest) messages_[*latest].last_said = now;
    return;
  }
  Message message{.place = place, .origin = origin_of(line), .file = files_.size() - 1, .last_said = now};
  auto [wording, details] = capture(place, line.text);
  take_culprit(message.origin, details);
  const auto key =
      std::tuple(place, wording, message.file, message.origin.host, message.origin.rank, details);
  // Boxes of one signature may differ only in the lines that follow.
  if (known_.contains(key) && messages_[known_.at(key)].has_details) known_.erase(key);
  const auto known = known_.find(key);
  // What was said before some work was done is stale, and its repetition is the one to quote.
  if (known != known_.end() &&
      (!can_be_recovered(signature.role) || messages_[known->second].last_said.progress == now.progress)) {
    messages_[known->second].last_said = now;
    ++messages_[known->second].times;
    open_for_details(signature, known->second, line);
    return;
  }
  if (known == known_.end() && !has_room(place, details)) return;

  message.event = {.kind = std::string(signature.kind),
                   .text = quotable(line.text),
                   .file = files_.back(),
                   .line = line.number,
                   .weight = weight_of(signature.role),
                   .details = std::move(details)};
  latest = known_.try_emplace(key, messages_.size()).first->second;
  if (*latest == messages_.size()) messages_.emplace_back();
  messages_[*latest] = std::move(message);
  open_for_details(signature, *latest, line);
}

void MatchedMessages::open_for_details(const Signature& signature, std::size_t message,
                                       const readers::Line& line) {
  if (!is_exclusive(signature.role)) return;
  open_message_ = message;
  open_line_ = line.number;
}

void MatchedMessages::add_detail(int place, const readers::Line& line) {
  constexpr std::uint64_t longest_box = 14;
  if (!open_message_) return;
  Message& message = messages_[*open_message_];
  if (line.number > open_line_ + longest_box || !can_afford(place, line.text.size())) return;
  Settings details = capture(place, line.text).details;
  if (const auto host = details.extract("host"); host && message.origin.host.empty())
    message.origin.host = host.mapped();
  if (const auto rank = details.extract("rank")) message.origin.rank = parse_number<int>(rank.mapped());
  message.event.details.merge(details);
  message.has_details = true;
}

std::vector<Event> MatchedMessages::settle(const Placements& placements, const Milestones& now) {
  at_file_starts_.push_back(now);
  const bool failed = std::any_of(messages_.begin(), messages_.end(), [](const Message& message) {
    return signature_at(message.place).role == Role::fatal;
  });
  std::stable_sort(messages_.begin(), messages_.end(), [](const Message& a, const Message& b) {
    return std::pair(a.file, a.event.line) < std::pair(b.file, b.event.line);
  });
  std::vector<Event> events;
  for (Message& message : messages_) {
    const Signature& signature = signature_at(message.place);
    if (was_recovered(signature, {message.last_said, at_file_starts_[message.file + 1], now, failed}))
      continue;
    Event& event = events.emplace_back(std::move(message.event));
    event.host = placements.host_of(message.origin);
    event.rank = message.origin.rank;
    for (auto& [key, value] : event.details) value = printable(value);
    if (message.times > 1) event.details["times"] = std::to_string(message.times);
    if (signature.role == Role::hint) event.details["finding"] = std::exchange(event.kind, logged::hint);
    if (signature.role != Role::likely) continue;
    Event failure = event;
    failure.kind = logged::error;
    failure.weight = Weight::fatal;
    events.push_back(std::move(failure));
  }
  return events;
}

}  // namespace ncclbench::logs
