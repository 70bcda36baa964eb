#include "results/dumps/recorded_calls.hpp"

#include <fmt/format.h>

#include <set>
#include <unordered_map>

#include "results/common/text.hpp"
#include "results/dumps/stacks.hpp"

namespace ncclbench::dumps {
namespace {

using Value = PlainData::Value;

constexpr std::size_t longest_recorded_name = 80;
constexpr std::size_t most_groups_of_a_rank = 256;

struct Entry {
  Value fields;
  std::string_view group;
  std::string_view operation;  // without the library and the peers
  std::uint64_t sequence = 0;
  std::uint64_t elements = 0;  // that all ranks must agree on
  std::string_view datatype;
  std::optional<int> peer;
  CallState state = CallState::pending;
};

std::uint64_t count_in(Value value) {
  return static_cast<std::uint64_t>(std::max<std::int64_t>(value.number().value_or(0), 0));
}

std::string recorded_name(std::string_view text) { return printable(text.substr(0, longest_recorded_name)); }

std::uint64_t elements_in(Value tensors) {
  std::uint64_t sum = 0;
  for (std::size_t tensor = 0; tensor < tensors.size(); ++tensor) {
    std::uint64_t product = 1;
    for (std::size_t axis = 0; axis < tensors[tensor].size(); ++axis)
      product *= count_in(tensors[tensor][axis]);
    sum += product;
  }
  return sum;
}

/// Takes "nccl:send 0->3" or "nccl:_all_gather_base". Names that differ only in how the tensors were passed
/// are one call to the library.
void read_operation(Entry& entry, std::string_view name) {
  name.remove_prefix(name.find(':') + 1);
  const std::size_t arrow = name.find_last_of("->");
  if (arrow != std::string_view::npos) entry.peer = parse_number<int>(name.substr(arrow + 1));
  name = name.substr(0, name.find(' '));
  if (name.starts_with('_')) name.remove_prefix(1);
  if (name.ends_with("_base")) name.remove_suffix(5);
  entry.operation = name == "all_reduce_barrier" ? "barrier" : name == "allgather" ? "all_gather" : name;
}

/// The sizes of an all-to-all, a gather, a scatter and a sparse tensor rightly differ between ranks.
void read_tensors(Entry& entry) {
  const bool by_output = entry.operation == "reduce_scatter";
  if (by_output || has(std::array<std::string_view, 4>{"all_reduce", "all_gather", "broadcast", "reduce"},
                       entry.operation)) {
    entry.elements = elements_in(entry.fields[by_output ? "output_sizes" : "input_sizes"]);
    entry.datatype = entry.fields["input_dtypes"][std::size_t{0}].text();
  }
}

Entry read_entry(Value fields) {
  Entry entry{fields, fields["process_group"][std::size_t{0}].text()};
  read_operation(entry, fields["profiling_name"].text());
  const Value sequence = fields[entry.peer ? "p2p_seq_id" : "collective_seq_id"];
  entry.sequence = count_in(sequence.number() ? sequence : fields["seq_id"]);  // as it is up to PyTorch 2.3
  if (!entry.peer) read_tensors(entry);
  entry.state = fields["state"].text() == "completed" ? CallState::finished
                : fields["retired"].number() == 1     ? CallState::retired
                                                      : CallState::pending;
  return entry;
}

/// The calls of a batch are recorded one by one and never updated. A closing entry has the batch's state, and
/// a dump of only the unfinished calls leaves that out once it is finished.
void resolve_batches(std::vector<Entry>& entries) {
  std::vector<Entry> kept;
  for (const Entry& entry : entries) {
    bool has_sends = false;
    for (auto part = kept.rbegin(); entry.operation == "coalesced" && part != kept.rend(); ++part) {
      const std::uint64_t own = part->peer ? count_in(entry.fields["p2p_seq_id"]) : entry.sequence;
      if (part->group != entry.group || part->sequence != own || part - kept.rbegin() > 4096) break;
      part->state = entry.state;
      has_sends |= part->peer.has_value();
      if (!part->peer) part->operation = {};
    }
    if (!has_sends) kept.push_back(entry);
  }
  std::erase_if(kept, [](const Entry& entry) { return entry.operation.empty(); });
  entries = std::move(kept);
}

/// A group's collectives end in order. Its counts mix in those of sends and receives, which do not, so they
/// decide only where it has none of those, or only batches of them.
void finish_earlier_calls(std::vector<Entry>& entries, Value statuses) {
  std::map<std::string_view, std::uint64_t> finished;
  std::set<std::string_view> with_batches;
  for (std::size_t place = 0; place < entries.size(); ++place) {
    const Entry& entry = entries[place];
    if (!entry.peer && entry.state == CallState::finished) finished[entry.group] = entry.sequence;
    if (entry.peer && place > 0 && entries[place - 1].peer && entries[place - 1].group == entry.group &&
        entries[place - 1].sequence == entry.sequence)
      with_batches.insert(entry.group);
  }
  for (Entry& entry : entries) {
    if (entry.state == CallState::finished || entry.fields["profiling_name"].text().starts_with("gloo:"))
      continue;
    const bool counts_apply =
        entry.peer ? with_batches.contains(entry.group) : count_in(entry.fields["p2p_seq_id"]) == 0;
    const std::uint64_t counted =
        counts_apply
            ? count_in(statuses[std::to_string(count_in(entry.fields["pg_id"]))]["last_completed_collective"])
            : 0;
    if (entry.sequence > 0 && entry.sequence <= std::max(counted, entry.peer ? 0 : finished[entry.group]))
      entry.state = CallState::finished;
  }
}

std::string tensors_of(const Entry& entry) {
  if (entry.datatype.empty() && entry.elements == 0) return "";
  return std::string(trim(fmt::format("{} {}", entry.elements, recorded_name(entry.datatype))));
}

Call call_of(const Entry& entry) {
  Stack stack;
  const Value frames = entry.fields["frames"];
  for (std::size_t place = 0; place < std::min<std::size_t>(frames.size(), 64); ++place) {
    const Value frame = frames[place];
    stack.push_back({std::string(frame["name"].text().substr(0, longest_recorded_name)),
                     std::string(frame["filename"].text().substr(0, 1024)),
                     frame["line"].number().value_or(0)});
  }
  const auto seconds_in = [&](const char* key, double per_second) {
    const std::uint64_t count = count_in(entry.fields[key]);
    return count > 0 ? std::optional(static_cast<double>(count) / per_second) : std::nullopt;
  };
  return {recorded_name(entry.group),
          entry.sequence,
          recorded_name(entry.operation),
          tensors_of(entry),
          entry.peer,
          entry.state,
          users_line(stack),
          seconds_in("time_created_ns", 1e9),
          seconds_in("timeout_ms", 1e3)};
}

/// The latest calls that have ended, and the oldest that each group has pending.
std::vector<Call> calls_worth_keeping(const std::vector<Entry>& entries) {
  constexpr std::size_t most_ended = 8;
  constexpr std::size_t most_pending = 12;
  std::size_t ended_left = entries.size() - static_cast<std::size_t>(std::ranges::count(
                                                entries, CallState::pending, &Entry::state));
  std::map<std::string_view, int> pending;
  std::vector<Call> calls;
  for (const Entry& entry : entries) {
    const bool is_kept = entry.state == CallState::pending
                             ? ++pending[entry.group] <= 2 && calls.size() < most_ended + most_pending
                             : ended_left-- <= most_ended;
    if (is_kept) calls.push_back(call_of(entry));
  }
  return calls;
}

std::size_t hash_of(const Entry& entry) {
  constexpr std::size_t prime = 1'000'003;
  const std::hash<std::string_view> hash;
  return ((hash(entry.group) * prime + hash(entry.operation)) * prime + hash(entry.datatype)) * prime +
         entry.elements + static_cast<std::size_t>(entry.peer.value_or(0));
}

std::string describe_entry(const Entry& entry) {
  const Call call = call_of(entry);
  return fmt::format("{}{} in group {}{}", call.operation, call.tensors.empty() ? "" : " of " + call.tensors,
                     call.group, call.code.empty() ? "" : " at " + call.code);
}

/// The first of the last calls that had never before followed the call ahead of it, where that one had come
/// several times. On a GPU, those are the last up to the oldest that is pending.
std::string find_unusual_call(const std::vector<Entry>& entries) {
  constexpr std::size_t recent = 8;
  constexpr std::size_t fewest_repeats = 3;
  struct Successors {
    std::size_t times = 0;
    const Entry* latest = nullptr;
  };
  const auto pending = static_cast<std::size_t>(
      std::ranges::find(entries, CallState::pending, &Entry::state) - entries.begin());
  const std::size_t end = std::min(pending + 1, entries.size());
  std::unordered_map<std::size_t, Successors> after;
  std::set<std::pair<std::size_t, std::size_t>> seen;
  for (std::size_t place = 1; place < end; ++place) {
    const std::size_t before = hash_of(entries[place - 1]);
    Successors& usual = after[before];
    const bool is_new = seen.insert({before, hash_of(entries[place])}).second;
    if (is_new && place + recent >= end && usual.times >= fewest_repeats)
      return fmt::format("made {}, where earlier steps had {}", describe_entry(entries[place]),
                         describe_entry(*usual.latest));
    usual = {usual.times + 1, &entries[place]};
  }
  return "";
}

/// A call that is retired has finished if the rank went on to another.
void count_progress(RecordedCalls& recorded, const std::vector<Entry>& entries, Value statuses) {
  std::map<std::string_view, std::size_t> places;
  std::set<std::string> ids;
  std::set<std::string_view> with_unfinished;
  std::vector<GroupProgress>& progress = recorded.rank.groups;
  for (const Entry& entry : entries) {
    if (!places.contains(entry.group)) {
      if (places.size() == most_groups_of_a_rank) continue;
      places[entry.group] = progress.size();
      const std::string_view name = entry.fields["profiling_name"].text();
      const std::string_view description = entry.fields["process_group"][1].text();
      progress.push_back({recorded_name(entry.group)});
      recorded.groups.push_back(
          {progress.back().group, description == "undefined" ? "" : recorded_name(description),
           contains(name, ":") ? recorded_name(name.substr(0, name.find(':'))) : "nccl"});
      ids.insert(std::to_string(count_in(entry.fields["pg_id"])));
    }
    GroupProgress& own = progress[places.at(entry.group)];
    if (entry.peer) continue;
    own.launched = std::max(own.launched.value_or(0), entry.sequence);
    const bool has_ended = entry.state == CallState::finished ||
                           (entry.state == CallState::retired && &entry != &entries.back());
    if (with_unfinished.contains(entry.group)) continue;
    own.finished = entry.sequence - (has_ended || entry.sequence == 0 ? 0 : 1);
    if (!has_ended) with_unfinished.insert(entry.group);
  }
  for (std::size_t place = 0; place + 1 < std::min(statuses.size(), 2 * most_groups_of_a_rank); place += 2) {
    if (ids.contains(std::string(statuses[place].text()))) continue;
    progress.push_back({"", count_in(statuses[place + 1]["last_enqueued_collective"]),
                        count_in(statuses[place + 1]["last_completed_collective"])});
  }
}

}  // namespace

RecordedCalls read_recorded_calls(Value dump) {
  const Value given = dump["entries"];
  std::vector<Entry> entries;
  entries.reserve(given.size());
  for (std::size_t place = 0; place < given.size(); ++place) entries.push_back(read_entry(given[place]));
  RecordedCalls recorded{.rank = {.has_dump = true}};
  if (!entries.empty()) {
    recorded.newest_call_ns = static_cast<std::int64_t>(count_in(entries.back().fields["time_created_ns"]));
    recorded.timeout_ms = static_cast<std::int64_t>(count_in(entries.back().fields["timeout_ms"]));
  }
  resolve_batches(entries);
  finish_earlier_calls(entries, dump["pg_status"]);
  count_progress(recorded, entries, dump["pg_status"]);
  recorded.rank.calls = calls_worth_keeping(entries);
  recorded.rank.unusual_call = find_unusual_call(entries);
  return recorded;
}

}  // namespace ncclbench::dumps
