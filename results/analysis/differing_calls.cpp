// Finds the ranks that make other calls than the rest, or make them in another order.

#include <fmt/format.h>

#include <set>

#include "results/analysis/culprits.hpp"
#include "results/common/text.hpp"

namespace ncclbench::analysis {
namespace {

/// The ranks that made one call of a group in one way.
struct CallVariant {
  const Call* call = nullptr;
  RankPlaces ranks;
};

struct CallVariants {
  std::vector<CallVariant> variants;
  std::size_t calls_since = 0;  // the most that one of its ranks has made after it
  bool is_open = false;         // it is the last call of a rank, or is pending
};

std::string describe_variant(const Call& call) {
  if (call.operation.empty()) return "not yet made";
  return call.operation + (call.tensors.empty() ? "" : " of " + call.tensors) +
         (call.code.empty() ? "" : " at " + call.code);
}

std::map<std::pair<std::string, std::uint64_t>, CallVariants> variants_by_call(const WaitGraph& graph) {
  constexpr std::size_t most_variants = 8;
  std::map<std::pair<std::string, std::uint64_t>, CallVariants> by_call;
  for (std::size_t rank = 0; rank < graph.ranks.size(); ++rank) {
    const std::vector<Call>& calls = graph.ranks[rank]->calls;
    for (std::size_t place = 0; place < calls.size(); ++place) {
      const Call& call = calls[place];
      if (call.peer) continue;
      CallVariants& own = by_call[{call.group, call.sequence}];
      auto same = std::ranges::find_if(own.variants, [&](const CallVariant& variant) {
        return variant.call->operation == call.operation && variant.call->tensors == call.tensors;
      });
      if (same == own.variants.end() && own.variants.size() < most_variants)
        same = own.variants.insert(same, {&call});
      (same == own.variants.end() ? own.variants.back() : *same).ranks.push_back(rank);
      own.calls_since = std::max(own.calls_since, calls.size() - place);
      own.is_open |=
          call.state == CallState::pending || (call.state == CallState::retired && place + 1 == calls.size());
    }
  }
  return by_call;
}

/// Ranks repeat their calls step after step, so of ranks that disagree, those that have just broken with
/// their own order are at fault. That shows nothing where other ranks have too, as at a first checkpoint.
Blame blame_unusual_calls(const WaitGraph& graph, const RankPlaces& suspects) {
  const std::set<std::size_t> suspected(suspects.begin(), suspects.end());
  Blame blame{.outcome = Outcome::culprits, .is_guess = true};
  for (std::size_t rank = 0; rank < graph.ranks.size(); ++rank) {
    const RankState& state = *graph.ranks[rank];
    if (!suspected.contains(rank) && !state.unusual_call.empty()) return {};
    if (!suspected.contains(rank) && state.has_dump) blame.is_guess = false;
    if (!state.unusual_call.empty()) blame.culprits.push_back({rank, Stop::other_call});
  }
  return 2 * blame.culprits.size() > suspects.size() || blame.culprits.empty() ? Blame() : blame;
}

/// Gloo aborts a rank that is sent more data than its call takes, so only the sender's call is on record.
Blame blame_last_call_before_loss(const WaitGraph& graph) {
  for (const Wait& wait : graph.waits) {
    const bool has_lost_peer = std::ranges::any_of(wait.awaited, [&](std::size_t rank) {
      return !graph.ranks[rank]->has_dump && graph.ranks[rank]->contact != Contact::answered;
    });
    if (!has_lost_peer || !graph.is_on_gloo(wait.group)) continue;
    RankPlaces suspects = wait.waiters;
    suspects.insert(suspects.end(), wait.awaited.begin(), wait.awaited.end());
    Blame blame = blame_unusual_calls(graph, suspects);
    if (blame.culprits.size() != 1 || !has(wait.waiters, blame.culprits.front().rank)) continue;
    const std::vector<Call>& calls = graph.ranks[blame.culprits.front().rank]->calls;
    const auto has_other_size = [&](const Call& call) {
      return call.group == wait.group && call.code == calls.back().code &&
             call.operation == calls.back().operation && call.tensors != calls.back().tensors;
    };
    if (std::ranges::none_of(calls, has_other_size)) continue;
    blame.reasons = {fmt::format("{} left no dump. Gloo aborts a rank that is sent more data than it expects",
                                 name_ranks(graph, wait.awaited))};
    return blame;
  }
  return {};
}

/// The ranks that are left once those for which nobody waits have been taken away, again and again.
RankPlaces ranks_in_cycles(const WaitGraph& graph) {
  std::vector<std::size_t> awaiting_calls(graph.ranks.size());
  std::vector<std::size_t> waiters_left(graph.waits.size());
  RankPlaces unawaited;
  for (const std::vector<std::size_t>& own : graph.waits_of) {
    for (const std::size_t wait : own) {
      if (waiters_left[wait]++ > 0) continue;
      for (const std::size_t rank : graph.waits[wait].awaited) ++awaiting_calls[rank];
    }
  }
  for (std::size_t rank = 0; rank < graph.ranks.size(); ++rank) {
    if (awaiting_calls[rank] == 0) unawaited.push_back(rank);
  }
  for (std::size_t next = 0; next < unawaited.size(); ++next) {
    for (const std::size_t wait : graph.waits_of[unawaited[next]]) {
      if (--waiters_left[wait] > 0) continue;
      for (const std::size_t rank : graph.waits[wait].awaited) {
        if (--awaiting_calls[rank] == 0) unawaited.push_back(rank);
      }
    }
  }
  RankPlaces left;
  for (std::size_t rank = 0; rank < graph.ranks.size(); ++rank) {
    if (awaiting_calls[rank] > 0 && !graph.waits_of[rank].empty()) left.push_back(rank);
  }
  return left;
}

}  // namespace

Blame find_differing_calls(const WaitGraph& graph) {
  const bool has_stalled =
      graph.job.movement == Movement::still || std::ranges::any_of(graph.waits, &Wait::is_certain);
  auto by_call = variants_by_call(graph);
  CallVariants* first = nullptr;
  for (auto& [key, own] : by_call) {
    if (own.variants.size() > 1 && (has_stalled || own.is_open) &&
        (first == nullptr || own.calls_since > first->calls_since))
      first = &own;
  }
  if (first == nullptr) return blame_last_call_before_loss(graph);

  const auto count = [&](const CallVariant& variant) {
    std::size_t ranks = 0;
    for (const std::size_t rank : variant.ranks)
      ranks += static_cast<std::size_t>(graph.ranks[rank]->unnamed_ranks.value_or(1));
    return ranks;
  };
  std::vector<CallVariant>& variants = first->variants;
  std::stable_sort(variants.begin(), variants.end(),
                   [&](const CallVariant& a, const CallVariant& b) { return count(a) > count(b); });
  const bool is_tie = count(variants[0]) == count(variants[1]);
  RankPlaces suspects;
  for (std::size_t place = is_tie ? 0 : 1; place < variants.size(); ++place)
    suspects.insert(suspects.end(), variants[place].ranks.begin(), variants[place].ranks.end());

  Blame blame = is_tie ? blame_unusual_calls(graph, suspects) : Blame();
  if (blame.culprits.empty())
    blame = {
        .outcome = Outcome::culprits, .culprits = stopped_so(suspects, Stop::other_call), .is_tie = is_tie};
  const Call& call = *variants.front().call;
  std::string difference = fmt::format("call {} of {} is", call.sequence, graph.describe_group(call.group));
  for (std::size_t place = 0; place < std::min<std::size_t>(variants.size(), 3); ++place) {
    difference +=
        fmt::format("{} {} on {}",
                    place == 0   ? ""
                    : place == 1 ? ", but"
                                 : ", and",
                    describe_variant(*variants[place].call), name_ranks(graph, variants[place].ranks));
  }
  blame.reasons.push_back(std::move(difference));
  if (call.operation.empty()) {
    blame.is_guess = true;
    blame.reasons.emplace_back(
        "the others have never made a call of that kind, but in a running job they may be about to");
  }
  if (blame.is_tie) blame.reasons.emplace_back("neither side is the larger, so either may be the wrong one");
  return blame;
}

Blame find_deadlock(const WaitGraph& graph) {
  constexpr std::size_t most_described = 3;
  const RankPlaces cycle = ranks_in_cycles(graph);
  if (cycle.empty()) return {};
  std::vector<std::size_t> calls;
  for (const std::size_t rank : cycle) calls.push_back(graph.waits_of[rank].front());
  calls = sorted_unique(std::move(calls));
  std::stable_sort(calls.begin(), calls.end(), [&](std::size_t a, std::size_t b) {
    return graph.waits[a].awaited.size() * graph.waits[b].waiters.size() <
           graph.waits[b].awaited.size() * graph.waits[a].waiters.size();
  });

  Blame blame = blame_unusual_calls(graph, cycle);
  if (blame.culprits.empty()) {
    // The call that lacks the smallest part of its group points to the ranks that went elsewhere.
    const Wait& fullest = graph.waits[calls.front()];
    const bool stands_out = fullest.awaited.size() < fullest.waiters.size();
    blame = {.outcome = Outcome::culprits,
             .culprits = stopped_so(stands_out ? fullest.awaited : cycle, Stop::other_call),
             .is_guess = true,
             .is_tie = !stands_out};
  }
  std::string waits = "the ranks wait for each other:";
  for (std::size_t place = 0; place < std::min(calls.size(), most_described); ++place) {
    const Wait& wait = graph.waits[calls[place]];
    waits += fmt::format("{} {} for {} in {}", place == 0 ? "" : ";", name_ranks(graph, wait.waiters),
                         name_ranks(graph, wait.awaited), graph.describe(wait));
  }
  blame.reasons.push_back(std::move(waits));
  return blame;
}

}  // namespace ncclbench::analysis
