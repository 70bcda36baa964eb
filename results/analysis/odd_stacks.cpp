// Finds the ranks that hold a job up from their stacks alone.

#include <fmt/format.h>

#include "results/analysis/culprits.hpp"
#include "results/common/text.hpp"

namespace ncclbench::analysis {
namespace {

using RanksByPlace = std::vector<std::pair<std::string, RankPlaces>>;

/// The most common first.
RanksByPlace group_by_place(const WaitGraph& graph, const RankPlaces& ranks) {
  std::map<std::string, RankPlaces> by_place;
  for (const std::size_t rank : ranks) by_place[describe_stack(*graph.ranks[rank])].push_back(rank);
  RanksByPlace sorted(by_place.begin(), by_place.end());
  std::stable_sort(sorted.begin(), sorted.end(),
                   [](const auto& a, const auto& b) { return a.second.size() > b.second.size(); });
  return sorted;
}

std::string describe_places(const WaitGraph& graph, const RanksByPlace& places) {
  constexpr std::size_t most_described = 3;
  std::string text;
  for (std::size_t place = 0; place < std::min(places.size(), most_described); ++place) {
    const auto& [where, ranks] = places[place];
    text += fmt::format("{}{} {} in {}", place == 0 ? "" : "; ", name_ranks(graph, ranks),
                        ranks.size() == 1 ? "is" : "are", where);
  }
  return text + (places.size() > most_described ? "; the rest are elsewhere" : "");
}

}  // namespace

std::string describe_stack(const RankState& rank) {
  if (rank.activity == Activity::unknown)
    return rank.kernel_wait.empty()             ? ""
           : rank.kernel_wait == running_thread ? "user code, running"
                                                : "the kernel's " + rank.kernel_wait;
  if (rank.operation.empty() || rank.code.empty()) return rank.operation + rank.code;
  return fmt::format("{}, at {}", rank.operation, rank.code);
}

Blame find_odd_stacks(const WaitGraph& graph) {
  RankPlaces seen, on_host, elsewhere;
  std::size_t waiting = 0;
  for (std::size_t rank = 0; rank < graph.ranks.size(); ++rank) {
    const RankState& state = *graph.ranks[rank];
    if (describe_stack(state).empty()) continue;
    seen.push_back(rank);
    if (state.activity == Activity::host) on_host.push_back(rank);
    if (state.activity == Activity::other) elsewhere.push_back(rank);
    waiting += state.activity == Activity::collective || state.activity == Activity::synchronizing ? 1 : 0;
  }
  if (seen.empty()) return {};

  const bool is_still = graph.job.movement == Movement::still;
  const RanksByPlace places = group_by_place(graph, seen);
  RankPlaces odd = on_host;
  // Saved stacks do not say how long apart they were taken.
  const bool has_only_stacks = std::ranges::all_of(graph.job.ranks, [](const RankState& rank) {
    return rank.kernel_wait.empty() && rank.groups.empty() && !rank.timed_out;
  });
  bool is_guess = !is_still || has_only_stacks;
  if (odd.empty() && waiting >= elsewhere.size() && !elsewhere.empty()) {
    // A rank waits for its GPU wherever it reads a result, and no stack shows that.
    odd = elsewhere;
    is_guess |= graph.job.uses_gpus != false;
  } else if (odd.empty() && waiting == 0 && most_ranks_are_busy(graph.job)) {
    // The rest may poll for a call.
    std::ranges::copy_if(seen, std::back_inserter(odd),
                         [&](std::size_t rank) { return !graph.ranks[rank]->busy; });
    is_guess = true;
  } else if (odd.empty() && waiting == 0 && 3 * places.front().second.size() >= 2 * seen.size()) {
    for (std::size_t place = 1; place < places.size(); ++place)
      odd.insert(odd.end(), places[place].second.begin(), places[place].second.end());
    is_guess = true;
  }
  if (!odd.empty()) {
    std::erase_if(seen, [&](std::size_t rank) { return has(odd, rank); });
    Blame blame{.outcome = Outcome::culprits,
                .culprits = stopped_so(odd, Stop::on_host),
                .is_guess = is_guess,
                .may_be_moving = !is_still && odd.size() > 1 && 3 * odd.size() > seen.size()};
    if (!seen.empty()) blame.reasons.push_back(describe_places(graph, group_by_place(graph, seen)));
    if (is_still && has_only_stacks)
      blame.reasons.emplace_back(
          "the stacks were the same twice, as those of a slow step are unless they are minutes apart");
    return blame;
  }

  const bool is_one_call = places.size() == 1 && seen.size() == graph.ranks.size() && seen.size() > 1 &&
                           graph.ranks[seen.front()]->activity == Activity::collective;
  // One line of code may serve several groups, and ranks in it may differ in their sizes.
  Blame blame{.outcome = is_one_call ? Outcome::same_call : Outcome::cannot_tell,
              .reasons = {describe_places(graph, places)},
              .is_guess = is_one_call,
              .may_be_moving = !is_still};
  if (seen.size() < graph.ranks.size())
    blame.reasons.push_back(
        fmt::format("nothing is known of {}", count_of(graph.ranks.size() - seen.size(), "more rank")));
  return blame;
}

}  // namespace ncclbench::analysis
