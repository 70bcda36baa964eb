#include "results/analysis/culprits.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "results/common/ranges.hpp"
#include "results/common/text.hpp"

namespace ncclbench::analysis {
namespace {

/// A dump that was written sooner than this after a call began does not show that the call hangs.
constexpr double shortest_hang_s = 2;

Blame find_by_contact(const WaitGraph& graph, Contact contact, Stop stop) {
  RankPlaces found;
  for (std::size_t rank = 0; rank < graph.ranks.size(); ++rank) {
    if (graph.ranks[rank]->contact == contact) found.push_back(rank);
  }
  if (found.empty()) return {};
  return {.outcome = Outcome::culprits, .culprits = stopped_so(found, stop)};
}

/// The ends of the chains of waits.
struct ChainEnds {
  std::map<std::size_t, std::size_t> on_host;  // each with the number of calls that wait for it
  RankPlaces without_record;
  std::vector<const Wait*> finished_by_peers;
  std::vector<const Wait*> joined_by_all;
  bool is_certain = false;  // some rank waits beyond doubt
};

ChainEnds chain_ends_of(const WaitGraph& graph) {
  ChainEnds ends;
  for (const Wait& wait : graph.waits) {
    ends.is_certain |= wait.is_certain;
    if (wait.awaited.empty())
      (wait.finished.empty() ? ends.joined_by_all : ends.finished_by_peers).push_back(&wait);
    for (const std::size_t rank : wait.awaited) {
      const RankState& state = *graph.ranks[rank];
      if (!graph.waits_of[rank].empty()) continue;
      if (state.has_dump || wait.call == nullptr) {
        ++ends.on_host[rank];
      } else {
        ends.without_record.push_back(rank);
      }
    }
  }
  ends.without_record = sorted_unique(std::move(ends.without_record));
  std::erase_if(ends.without_record, [&](std::size_t rank) { return ends.on_host.contains(rank); });
  return ends;
}

/// RAS's text names only minorities, so a rank that is behind in one communicator may be one of the unnamed
/// ranks that wait in another. The cause is then likely to be behind in the most.
bool drop_likely_waiters(const WaitGraph& graph, std::map<std::size_t, std::size_t>& on_host) {
  const auto is_unnamed_waiter = [&](const Wait& wait) {
    return std::ranges::any_of(
        wait.waiters, [&](std::size_t rank) { return graph.ranks[rank]->unnamed_ranks.has_value(); });
  };
  if (on_host.size() < 2 || std::ranges::none_of(graph.waits, is_unnamed_waiter)) return false;
  std::size_t most = 0;
  for (const auto& [rank, calls] : on_host) most = std::max(most, calls);
  std::erase_if(on_host, [&](const auto& entry) { return entry.second < most; });
  return true;
}

/// A few ranks may have made a call that the rest never will, as under `if rank == 0`.
Blame blame_few_waiters(const WaitGraph& graph, std::size_t on_host) {
  RankPlaces waiters;
  for (std::size_t rank = 0; rank < graph.ranks.size(); ++rank) {
    if (!graph.waits_of[rank].empty()) waiters.push_back(rank);
  }
  if (waiters.empty() || on_host < 3 * waiters.size()) return {};
  const Wait& wait = graph.waits[graph.waits_of[waiters.front()].front()];
  return {
      .outcome = Outcome::culprits,
      .culprits = stopped_so(waiters, Stop::other_call),
      .reasons = {fmt::format("{} made {}, and {} did not", name_ranks(graph, waiters), graph.describe(wait),
                              name_ranks(graph, wait.awaited)),
                  "those ranks may instead all have stopped on the host, as when they share their storage"},
      .is_guess = true};
}

Blame blame_stopped_ranks(const WaitGraph& graph, ChainEnds& ends) {
  Blame blame{.outcome = Outcome::culprits, .is_guess = drop_likely_waiters(graph, ends.on_host)};
  if (blame.is_guess)
    blame.reasons.emplace_back("RAS's text does not name every rank that waits; ncclras -f json does");
  for (const auto& [rank, calls] : ends.on_host) {
    blame.culprits.push_back({rank, Stop::on_host});
    // It may wait in a call of another library, or while a communicator is set up.
    const RankState& state = *graph.ranks[rank];
    blame.is_guess |=
        (state.activity == Activity::collective || state.timed_out) && !graph.late.contains(rank);
  }
  const auto is_seen_on_host = [&](const Culprit& each) {
    return graph.ranks[each.rank]->activity == Activity::host;
  };
  if (Blame few = blame_few_waiters(graph, ends.on_host.size());
      !few.culprits.empty() && std::ranges::none_of(blame.culprits, is_seen_on_host))
    return few;
  for (const Wait* wait : ends.finished_by_peers) {
    // Where a link fails in mid-call, some ranks have all their data and the rest do not.
    if (graph.is_on_gloo(wait->group) || wait->waiters.size() > wait->finished.size()) continue;
    for (const std::size_t rank : wait->waiters) blame.culprits.push_back({rank, Stop::on_gpu});
    blame.is_guess |= wait->finish_is_inferred;
  }
  if (blame.culprits.empty()) return {};
  if (!ends.without_record.empty())
    blame.reasons.push_back(fmt::format("there is no dump from {}, which may have stopped too",
                                        name_ranks(graph, ends.without_record)));
  return blame;
}

/// Every rank that still runs writes a dump when a call times out, but the files may not all have been
/// collected.
Blame blame_missing_ranks(const WaitGraph& graph, const ChainEnds& ends) {
  RankPlaces missing = ends.without_record;
  std::erase_if(missing, [&](std::size_t rank) {
    return graph.ranks[rank]->timed_out || graph.ranks[rank]->activity == Activity::collective;
  });
  if (missing.empty()) return {};
  const bool was_not_inspected =
      std::ranges::any_of(graph.ranks, [](const RankState* rank) { return !rank->kernel_wait.empty(); }) &&
      std::ranges::all_of(missing, [&](std::size_t rank) { return graph.ranks[rank]->kernel_wait.empty(); });
  if (was_not_inspected || (missing.size() > 1 && 4 * missing.size() > graph.ranks.size())) {
    return {.outcome = Outcome::cannot_tell,
            .reasons = {
                fmt::format("the waits lead to {}, of which nothing is known", name_ranks(graph, missing))}};
  }
  Blame blame{.outcome = Outcome::culprits,
              .culprits = stopped_so(missing, Stop::no_record),
              .is_guess = missing.size() > 1 || !ends.is_certain || graph.last_rank_is_inferred ||
                          !graph.ranks[missing.front()]->contact_detail.empty()};
  if (!ends.is_certain)
    blame.reasons.emplace_back(
        "Gloo records a call that timed out like one that finished, so a finished job with a missing file "
        "looks the same. A timeout in the job's logs would tell, and none was read");
  return blame;
}

Blame blame_common_call(const WaitGraph& graph, const ChainEnds& ends) {
  std::vector<const Wait*> calls = ends.finished_by_peers;
  calls.insert(calls.end(), ends.joined_by_all.begin(), ends.joined_by_all.end());
  if (calls.empty() || !ends.is_certain) return {};
  const auto certain = std::ranges::find_if(calls, &Wait::is_certain);
  if (certain != calls.end()) return {.outcome = Outcome::same_call, .wait = *certain};
  return {
      .outcome = Outcome::cannot_tell,
      .reasons = {fmt::format("the waits lead to {}, whose last call is {}. Gloo does not record whether it "
                              "finished or timed out",
                              name_ranks(graph, calls.front()->waiters), graph.describe(*calls.front()))}};
}

/// Counts of launches differ in any running job, and so do dumps that were asked for in mid-call. A rank
/// that is merely the last to finish holds nobody up.
bool could_be_running(const WaitGraph& graph) {
  if (graph.job.movement == Movement::still) return false;
  return std::ranges::all_of(graph.waits, [&](const Wait& wait) {
    const std::optional<double> age_s = graph.ranks[wait.waiters.front()]->last_call_age_s;
    return wait.call == nullptr || (wait.awaited.empty() && !wait.finished.empty()) ||
           (wait.call->state == CallState::pending && age_s >= 0 && age_s < shortest_hang_s);
  });
}

Blame follow_waits(const WaitGraph& graph) {
  if (graph.spans_moments) {
    return {
        .outcome = Outcome::cannot_tell,
        .reasons = {"the dumps are not of one moment: one has finished a call that another has not begun"},
        .may_be_moving = graph.job.movement != Movement::still};
  }
  ChainEnds ends = chain_ends_of(graph);
  Blame blame = blame_stopped_ranks(graph, ends);
  if (blame.outcome == Outcome::no_hang) {
    // A stack may show why a rank wrote no dump.
    Blame odd = find_odd_stacks(graph);
    const auto has_no_dump = [&](const Culprit& each) { return has(ends.without_record, each.rank); };
    if (!odd.culprits.empty() && std::ranges::all_of(odd.culprits, has_no_dump)) blame = std::move(odd);
  }
  if (blame.outcome == Outcome::no_hang) blame = blame_missing_ranks(graph, ends);
  if (blame.outcome == Outcome::no_hang) blame = blame_common_call(graph, ends);
  if (blame.outcome == Outcome::no_hang && ends.is_certain && ends.without_record.empty())
    blame = find_deadlock(graph);
  const bool may_have_finished =
      blame.outcome == Outcome::cannot_tell && !ends.is_certain && graph.job.movement != Movement::still;
  blame.may_be_moving = could_be_running(graph) || may_have_finished;
  return blame;
}

}  // namespace

std::vector<Culprit> stopped_so(const RankPlaces& ranks, Stop stop) {
  std::vector<Culprit> culprits;
  culprits.reserve(ranks.size());
  for (const std::size_t rank : ranks) culprits.push_back({rank, stop});
  return culprits;
}

std::string name_ranks(const WaitGraph& graph, const RankPlaces& ranks) {
  constexpr std::size_t most_named = 3;
  constexpr std::size_t longest_list = 60;
  std::vector<int> numbers;
  std::vector<std::string> names;
  std::size_t unnamed = 0;
  for (const std::size_t place : ranks) {
    const RankState& rank = *graph.ranks[place];
    if (rank.rank) {
      numbers.push_back(*rank.rank);
    } else if (rank.pid && names.size() < most_named) {
      // Processes on different hosts may have the same pid, and then their files tell them apart.
      const bool has_own_file =
          rank.source != graph.ranks.front()->source || rank.source != graph.ranks.back()->source;
      names.push_back(fmt::format("pid {}{}", *rank.pid,
                                  !rank.host.empty() ? " on " + rank.host
                                  : has_own_file     ? " of " + rank.source.substr(rank.source.rfind('/') + 1)
                                                     : ""));
    } else {
      unnamed += static_cast<std::size_t>(std::max(rank.unnamed_ranks.value_or(1), 1));
    }
  }
  if (const std::string list = numbers.empty() ? "" : format_ranks(numbers); !list.empty())
    names.insert(names.begin(), list.size() <= longest_list ? list : count_of(numbers.size(), "rank"));
  if (unnamed > 0) names.push_back(count_of(unnamed, names.empty() ? "rank" : "more rank"));
  return fmt::format("{}", fmt::join(names, ", "));
}

Blame find_culprits(const WaitGraph& graph) {
  if (Blame frozen = find_by_contact(graph, Contact::frozen, Stop::frozen); !frozen.culprits.empty())
    return frozen;
  if (graph.job.movement == Movement::moving) return {};
  if (Blame differing = find_differing_calls(graph); !differing.culprits.empty()) return differing;
  if (Blame gone = find_by_contact(graph, Contact::gone, Stop::gone); !gone.culprits.empty()) {
    // Once one rank has failed, launchers end the others.
    gone.is_guess = gone.culprits.size() > 1;
    return gone;
  }
  Blame by_calls = follow_waits(graph);
  if (by_calls.outcome == Outcome::culprits || by_calls.outcome == Outcome::same_call) return by_calls;
  Blame by_stacks = find_odd_stacks(graph);
  return by_stacks.outcome == Outcome::culprits || by_calls.outcome == Outcome::no_hang ? by_stacks
                                                                                        : by_calls;
}

}  // namespace ncclbench::analysis
