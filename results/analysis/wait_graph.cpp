#include "results/analysis/wait_graph.hpp"

#include <fmt/format.h>

#include <utility>

#include "results/common/text.hpp"

namespace ncclbench::analysis {
namespace {

/// A rank on Gloo has no more calls than this under way, such as the buckets of one backward pass.
constexpr std::uint64_t most_calls_in_flight = 64;

/// The most ranks that are added where only their number is known.
constexpr int most_absent_ranks = 1 << 17;

bool is_seen_waiting(const RankState& rank) {
  return rank.timed_out || rank.activity == Activity::collective || rank.activity == Activity::synchronizing;
}

/// A dump that has no call of a group has its counts, but not which counts are whose.
bool seems_to_have_finished(const RankState& rank, std::uint64_t sequence) {
  bool is_past = false;
  for (const GroupProgress& progress : rank.groups) {
    if (!progress.group.empty() || !progress.launched) continue;
    if (*progress.launched + 1 == sequence) return false;
    is_past |= progress.finished >= sequence && *progress.launched < sequence + most_calls_in_flight;
  }
  return is_past && sequence > 1;
}

}  // namespace

bool needs_every_rank(const Call& call) {
  return contains(call.operation, "all_reduce") || contains(call.operation, "all_gather") ||
         contains(call.operation, "reduce_scatter") || call.operation == "barrier";
}

WaitGraph::WaitGraph(const JobState& state) : job(state) {
  for (const ProcessGroup& group : job.groups) groups_[group.name] = &group;
  for (const RankState& rank : job.ranks) {
    if (rank.rank) by_number_[*rank.rank] = ranks.size();
    for (const GroupProgress& progress : rank.groups) {
      if (progress.group.empty()) continue;
      members[progress.group].push_back(ranks.size());
      if (!progress.launched) continue;
      const std::uint64_t count = *progress.launched;
      auto& [least, most] = least_and_most_launched_.try_emplace(progress.group, count, count).first->second;
      least = std::min(least, count);
      most = std::max(most, count);
    }
    ranks.push_back(&rank);
  }
  add_absent_ranks();
  add_members();
  waits_of.resize(ranks.size());
  find_unfinished_calls();
  find_late_ranks();
  add_waits_in_calls();
  for (const ProcessGroup& group : job.groups) {
    if (group.library.empty()) add_waits_by_count(group.name);
  }
}

const ProcessGroup& WaitGraph::group_named(const std::string& name) const {
  static const ProcessGroup unknown;
  const auto found = groups_.find(name);
  return found == groups_.end() ? unknown : *found->second;
}

bool WaitGraph::is_on_gloo(const std::string& group) const { return group_named(group).library == "gloo"; }

const GroupProgress* WaitGraph::progress_of(std::size_t rank, const std::string& group) const {
  const std::vector<GroupProgress>& own = ranks[rank]->groups;
  const auto found = std::ranges::find(own, group, &GroupProgress::group);
  return found == own.end() || !found->launched ? nullptr : &*found;
}

std::string WaitGraph::describe_group(const std::string& name) const {
  const ProcessGroup& group = group_named(name);
  if (group.library.empty()) return "communicator " + name;
  return group.description.empty() ? "group " + name : fmt::format("group {} ({})", name, group.description);
}

std::string WaitGraph::describe(const Wait& wait) const {
  return fmt::format("{} {} of {}", wait.call != nullptr ? wait.call->operation : "call", wait.sequence,
                     describe_group(wait.group));
}

/// Gloo's dumps do not list a group's ranks, so a rank that wrote none leaves its groups one short.
bool WaitGraph::lacks_a_member(const std::string& name) const {
  const ProcessGroup& group = group_named(name);
  if (group.library.empty() || !group.ranks.empty() || !members.contains(name)) return false;
  const std::size_t size = members.at(name).size();
  return size == 1 || std::ranges::any_of(job.groups, [&](const ProcessGroup& other) {
           return !group.description.empty() && other.description == group.description &&
                  members.contains(other.name) && members.at(other.name).size() > size;
         });
}

void WaitGraph::add_absent_ranks() {
  if (by_number_.empty()) return;
  int size = job.size.value_or(std::min(by_number_.rbegin()->first, most_absent_ranks) + 1);
  for (const ProcessGroup& group : job.groups) {
    for (const int rank : group.ranks) size = std::max(size, std::min(rank, most_absent_ranks) + 1);
  }
  last_rank_is_inferred =
      !job.size && size == std::ssize(by_number_) &&
      std::ranges::any_of(job.groups, [&](const ProcessGroup& group) { return lacks_a_member(group.name); });
  size = std::min(size, most_absent_ranks) + (last_rank_is_inferred ? 1 : 0);
  for (int number = 0; number < size; ++number) {
    if (by_number_.try_emplace(number, ranks.size()).second)
      ranks.push_back(&absent_.emplace_back(RankState{.rank = number}));
  }
}

void WaitGraph::add_members() {
  for (const ProcessGroup& group : job.groups) {
    RankPlaces& own = members[group.name];
    for (const int number : group.ranks) {
      if (by_number_.contains(number)) own.push_back(by_number_.at(number));
    }
    if (group.ranks.empty() && group.description == "default_pg") {
      for (const auto& [number, place] : by_number_) own.push_back(place);
    }
    own = sorted_unique(std::move(own));
  }
}

const Call* WaitGraph::oldest_unfinished_call(std::size_t rank) const {
  const RankState& state = *ranks[rank];
  for (const Call& call : state.calls) {
    if (call.state == CallState::pending) return &call;
    const auto launched = least_and_most_launched_.find(call.group);
    const bool has_failed = call.state == CallState::retired && needs_every_rank(call) &&
                            launched != least_and_most_launched_.end() &&
                            launched->second.first < call.sequence;
    if (has_failed) return &call;
  }
  const bool may_have_failed = !state.calls.empty() && state.calls.back().state == CallState::retired;
  return may_have_failed ? &state.calls.back() : nullptr;
}

/// A send waits for its receiver, unless that is in the matching call. Then only the link is left.
void WaitGraph::place_peer(Wait& wait, std::size_t rank) {
  const ProcessGroup& group = group_named(wait.group);
  const auto place_of = [&](int in_group) -> std::optional<std::size_t> {
    const bool is_listed = in_group >= 0 && in_group < std::ssize(group.ranks);
    const auto found = by_number_.find(is_listed ? group.ranks[static_cast<std::size_t>(in_group)]
                                       : group.description == "default_pg" ? in_group
                                                                           : -1);
    return found == by_number_.end() ? std::nullopt : std::optional(found->second);
  };
  const std::optional<std::size_t> peer = place_of(*wait.call->peer);
  if (!peer) return;
  const Call* theirs = waiting_in_[*peer];
  const bool is_matched = theirs != nullptr && theirs->peer && theirs->group == wait.group &&
                          theirs->operation != wait.call->operation && place_of(*theirs->peer) == rank;
  (is_matched ? wait.waiters : wait.awaited).push_back(*peer);
}

void WaitGraph::place_group(Wait& wait) {
  const bool on_gloo = is_on_gloo(wait.group);
  bool is_proven = false;
  for (const std::size_t member : members[wait.group]) {
    const RankState& rank = *ranks[member];
    const GroupProgress* progress = progress_of(member, wait.group);
    const Call* theirs = waiting_in_[member];
    if (theirs != nullptr && !theirs->peer && theirs->group == wait.group &&
        theirs->sequence == wait.sequence)
      continue;
    if (progress == nullptr && seems_to_have_finished(rank, wait.sequence)) {
      wait.finished.push_back(member);
      wait.finish_is_inferred = true;
    } else if (progress != nullptr && progress->finished >= wait.sequence) {
      wait.finished.push_back(member);
    } else {
      wait.awaited.push_back(member);
      is_proven |= rank.has_dump &&
                   (progress == nullptr || progress->launched < wait.sequence || late.contains(member));
    }
  }
  if (wait.finish_is_inferred && is_proven) wait.finished.clear();
  if (!wait.finished.empty() && needs_every_rank(*wait.call)) wait.awaited.clear();
  if (wait.awaited.empty() && wait.finished.empty() && lacks_a_member(wait.group)) {
    for (std::size_t place = 0; place < ranks.size(); ++place) {
      if (!ranks[place]->has_dump) wait.awaited.push_back(place);
    }
  }
  // Gloo may not yet have marked its last call as retired, and marks one that failed like one that finished.
  const bool is_pending =
      wait.call->state == CallState::pending && (!on_gloo || job.movement == Movement::still);
  const bool has_failed =
      is_proven && (wait.call->state == CallState::pending || needs_every_rank(*wait.call));
  wait.is_certain = is_pending || has_failed || std::ranges::any_of(wait.waiters, [&](std::size_t rank) {
                      return is_seen_waiting(*ranks[rank]);
                    });
}

void WaitGraph::find_unfinished_calls() {
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    const RankState& state = *ranks[rank];
    const Call* call = oldest_unfinished_call(rank);
    const bool is_seen_elsewhere = state.activity == Activity::host && !state.timed_out;
    waiting_in_.push_back(call != nullptr && call->state == CallState::retired && is_seen_elsewhere ? nullptr
                                                                                                    : call);
    for (const GroupProgress& progress : state.groups) {
      const auto launched = least_and_most_launched_.find(progress.group);
      if (launched == least_and_most_launched_.end() || group_named(progress.group).library.empty()) continue;
      spans_moments |= progress.finished > launched->second.first + most_calls_in_flight;
    }
    for (const Call& own : state.calls) {
      const auto launched = least_and_most_launched_.find(own.group);
      spans_moments |= own.state == CallState::finished && needs_every_rank(own) &&
                       launched != least_and_most_launched_.end() && launched->second.first < own.sequence;
    }
  }
}

/// A slow rank may yet make the call before it writes its dump, and then seems to wait like the rest.
void WaitGraph::find_late_ranks() {
  std::map<std::pair<std::string, std::uint64_t>, double> earliest_s;
  const auto is_timed = [](const Call* call) {
    return call != nullptr && !call->peer && call->launched_s && call->timeout_s;
  };
  for (const Call* call : waiting_in_) {
    if (!is_timed(call)) continue;
    double& earliest = earliest_s.try_emplace({call->group, call->sequence}, *call->launched_s).first->second;
    earliest = std::min(earliest, *call->launched_s);
  }
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    const Call* call = waiting_in_[rank];
    const double delay_s =
        is_timed(call) ? *call->launched_s - earliest_s.at({call->group, call->sequence}) : 0;
    if (is_timed(call) && delay_s > *call->timeout_s)
      late[rank] = {std::exchange(waiting_in_[rank], nullptr), delay_s};
  }
}

void WaitGraph::add_waits_in_calls() {
  std::vector<Wait> found;
  std::map<std::pair<std::string, std::uint64_t>, std::size_t> by_call;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    const Call* call = waiting_in_[rank];
    if (call == nullptr) continue;
    const std::size_t place =
        call->peer ? found.size()
                   : by_call.try_emplace({call->group, call->sequence}, found.size()).first->second;
    if (place == found.size()) found.push_back({call->group, call->sequence, call});
    if (call->state == CallState::pending) found[place].call = call;
    found[place].waiters.push_back(rank);
  }
  for (Wait& wait : found) {
    const std::size_t first = wait.waiters.front();
    wait.call->peer ? place_peer(wait, first) : place_group(wait);
    if (!wait.is_certain && !wait.finished.empty()) continue;
    for (const std::size_t rank : wait.call->peer ? RankPlaces{first} : wait.waiters)
      waits_of[rank].push_back(waits.size());
    waits.push_back(std::move(wait));
  }
}

/// Those that have launched more wait for those that have launched least, and for any that are on the host.
void WaitGraph::add_waits_by_count(const std::string& group) {
  if (!least_and_most_launched_.contains(group)) return;
  const auto [least, most] = least_and_most_launched_.at(group);
  Wait wait{group, least + 1};
  for (const std::size_t member : members[group]) {
    const GroupProgress* progress = progress_of(member, group);
    if (progress == nullptr) continue;
    if (progress->launched > least && ranks[member]->activity != Activity::host) {
      wait.waiters.push_back(member);
    } else if (progress->launched < most) {
      wait.awaited.push_back(member);
    }
  }
  if (wait.waiters.empty()) return;
  for (const std::size_t rank : wait.waiters) {
    if (!ranks[rank]->has_dump) waits_of[rank].push_back(waits.size());
  }
  waits.push_back(std::move(wait));
}

}  // namespace ncclbench::analysis
