#include "results/verdict/slowdowns.hpp"

#include <fmt/format.h>

#include <set>

#include "results/analysis/timeline.hpp"
#include "results/common/statistics.hpp"
#include "results/common/text.hpp"

namespace ncclbench::verdict {
namespace {

constexpr double shortest_slowdown_s = 3;

/// One host's tests with one partner in one round.
struct HostRound {
  std::string_view partner;
  int cycle = 0;
  bool is_recheck = false;
  double start_s = 0;
  double end_s = 0;
  const GroupTest* slowest = nullptr;  // of those that are too slow
  double share = 1;
};

using HostRounds = std::map<int, HostRound>;

struct FleetRound {
  struct SlowHost {
    std::string_view host;
    const HostRound* round;
    bool is_always_slow_with_partner;
  };

  std::size_t hosts = 0;
  std::vector<SlowHost> slow;
  std::set<std::string_view> suspects;  // the few hosts that are slow with the most partners around it
};

struct PairRounds {
  std::map<std::string_view, HostRounds> by_host;
  std::map<int, FleetRound> by_number;
  std::set<std::string_view> always_slow;
};

bool is_always_slow_with(std::string_view partner, const HostRounds& all) {
  std::size_t tests = 0;
  for (const auto& [number, round] : all) {
    if (round.partner != partner) continue;
    if (round.slowest == nullptr) return false;
    ++tests;
  }
  return tests >= 3;
}

PairRounds rounds_of(const Report& report, const Thresholds& thresholds) {
  PairRounds rounds;
  for (const GroupTest& test : report.pairs) {
    if (!test.round || !test.time_s || test.hosts.size() != 2 || !test.failure.empty()) continue;
    const double share = thresholds.share_of_usual(test).value_or(1);
    for (std::size_t side = 0; side < 2; ++side) {
      HostRound& own =
          rounds.by_host[test.hosts[side]]
              .try_emplace(*test.round, HostRound{test.hosts[1 - side], test.cycle,
                                                  test.stage == AcceptStage::recheck, *test.time_s})
              .first->second;
      own.end_s = std::max(own.end_s, *test.time_s + test.duration_s.value_or(0));
      if (share >= 1 - thresholds.tolerance || thresholds.is_slowed_by_cpu_wait(test)) continue;
      // Of two slow tests, one that names a rail says more.
      if (own.slowest == nullptr ||
          std::pair(test.rail.empty(), share) < std::pair(own.slowest->rail.empty(), own.share)) {
        own.slowest = &test;
        own.share = share;
      }
    }
  }
  for (const auto& [host, own] : rounds.by_host) {
    std::size_t slow = 0;
    for (const auto& [number, round] : own) {
      ++rounds.by_number[number].hosts;
      if (round.slowest == nullptr) continue;
      rounds.by_number[number].slow.push_back({host, &round, is_always_slow_with(round.partner, own)});
      ++slow;
    }
    if (slow == own.size()) rounds.always_slow.insert(host);
  }
  return rounds;
}

struct Candidate {
  std::string_view host;
  std::vector<const HostRounds::value_type*> rounds;
  std::set<std::string_view> partners;
};

/// A slow path to some of its partners would be slow in every cycle, and every time with those partners.
/// A weak uplink would be fine in the repeats, which run among few other pairs.
bool is_fine_at_other_times(const HostRounds& all, const std::set<std::string_view>& partners,
                            bool counts_repeats) {
  std::set<std::string_view> fine_with;
  std::map<int, std::pair<std::size_t, bool>> cycles;  // with their rounds, and whether any was slow
  for (const auto& [number, round] : all) {
    if (round.is_recheck && !counts_repeats) continue;
    if (round.slowest == nullptr && partners.contains(round.partner)) fine_with.insert(round.partner);
    ++cycles[round.cycle].first;
    cycles[round.cycle].second |= round.slowest != nullptr;
  }
  return 2 * fine_with.size() > partners.size() || std::ranges::any_of(cycles, [](const auto& cycle) {
           return cycle.second.first >= 3 && !cycle.second.second;
         });
}

/// The hosts outside a candidate's pairs, counted once for each of its rounds.
struct OtherHosts {
  std::size_t all = 0;
  std::size_t slow = 0;
  std::size_t explained = 0;  // slow with a suspect, or with a partner that they are always slow with

  void add(const FleetRound& fleet, std::string_view candidate, const HostRound& own) {
    all += fleet.hosts - 2;
    for (const auto& [host, round, is_always_slow] : fleet.slow) {
      // Others that are only a little slow are no sign that a deep slowdown has a common cause.
      if (host == candidate || host == own.partner || round->share >= (1 + own.share) / 2) continue;
      ++slow;
      if (fleet.suspects.contains(candidate) &&
          (is_always_slow || fleet.suspects.contains(host) || fleet.suspects.contains(round->partner)))
        ++explained;
    }
  }

  bool are_fine() const { return 4 * slow <= all; }
  bool are_fine_apart_from_suspects() const {
    return all > explained && 4 * (slow - explained) <= all - explained;
  }
};

struct Confirmed {
  Slowdown slowdown;
  bool is_slow_in_repeat = false;
  bool is_fine_among_many = false;  // at other times
};

/// Chance slows a test now and then, so a slight slowdown must last longer than a deep one to count.
std::optional<Confirmed> confirm(const Candidate& candidate, const PairRounds& rounds,
                                 const std::set<std::string_view>& blamed, double tolerance) {
  std::set<std::string_view> partners;
  std::vector<double> shares;
  OtherHosts others;
  for (const auto* entry : candidate.rounds) {
    const auto& [number, round] = *entry;
    if (blamed.contains(round.partner) || rounds.always_slow.contains(round.partner)) continue;
    partners.insert(round.partner);
    shares.push_back(round.share);
    others.add(rounds.by_number.at(number), candidate.host, round);
  }
  const double share = median(shares);
  const double seconds = candidate.rounds.back()->second.end_s - candidate.rounds.front()->second.start_s;
  const HostRounds& own_rounds = rounds.by_host.at(candidate.host);
  if (partners.size() < 2 || shares.size() < (share < 1 - 2 * tolerance ? 3U : 5U) ||
      seconds < shortest_slowdown_s || !is_fine_at_other_times(own_rounds, partners, true))
    return std::nullopt;
  const bool is_fine_among_many = is_fine_at_other_times(own_rounds, partners, false);
  if (!others.are_fine() && !(is_fine_among_many && others.are_fine_apart_from_suspects()))
    return std::nullopt;

  // Chance may have slowed the rounds before and after it a little, and they are no part of it.
  std::vector<const HostRound*> deep;
  for (const auto* entry : candidate.rounds) {
    if (entry->second.share <= share + tolerance) deep.push_back(&entry->second);
  }
  const GroupTest& test = *deep.at(deep.size() / 2)->slowest;
  const std::size_t side = test.hosts[0] == candidate.host ? 0 : 1;
  return Confirmed{{std::string(candidate.host), side < test.adapters.size() ? test.adapters[side] : "",
                    deep.front()->start_s, deep.back()->end_s, share, !others.are_fine()},
                   std::ranges::any_of(deep, &HostRound::is_recheck),
                   is_fine_among_many};
}

/// The likeliest come first: those with the most partners, and then with the most rounds.
std::vector<Candidate> runs_of_slow_rounds(const PairRounds& rounds, int first_whole_cycle) {
  std::vector<Candidate> runs;
  for (const auto& [host, own] : rounds.by_host) {
    bool is_open = false;
    for (const auto& entry : own) {
      const bool is_slow = entry.second.slowest != nullptr && entry.second.cycle >= first_whole_cycle;
      if (is_slow && !is_open) runs.push_back({host});
      is_open = is_slow;
      if (!is_slow) continue;
      runs.back().rounds.push_back(&entry);
      runs.back().partners.insert(entry.second.partner);
    }
  }
  std::erase_if(runs, [](const Candidate& run) { return run.rounds.size() < 3; });
  std::stable_sort(runs.begin(), runs.end(), [](const Candidate& a, const Candidate& b) {
    return std::pair(a.partners.size(), a.rounds.size()) > std::pair(b.partners.size(), b.rounds.size());
  });
  return runs;
}

void mark_suspects(PairRounds& rounds, const std::vector<Candidate>& likeliest_first) {
  for (const Candidate& candidate : likeliest_first) {
    for (const auto* entry : candidate.rounds) {
      FleetRound& fleet = rounds.by_number.at(entry->first);
      if (fleet.suspects.size() < std::max<std::size_t>(2, fleet.hosts / 3))
        fleet.suspects.insert(candidate.host);
    }
  }
}

bool overlap(const Slowdown& a, const Slowdown& b) { return a.start_s <= b.end_s && b.start_s <= a.end_s; }

}  // namespace

std::vector<Slowdown> find_slowdowns(const Report& report, const Thresholds& thresholds) {
  constexpr std::size_t most_of_a_host = 16;
  PairRounds rounds = rounds_of(report, thresholds);
  const std::vector<Candidate> candidates = runs_of_slow_rounds(rounds, report.timeline.first_whole_cycle);
  mark_suspects(rounds, candidates);
  std::set<std::string_view> blamed;
  std::vector<Confirmed> found;
  for (const Candidate& candidate : candidates) {
    if (std::optional<Confirmed> confirmed = confirm(candidate, rounds, blamed, thresholds.tolerance)) {
      blamed.insert(candidate.host);
      found.push_back(std::move(*confirmed));
    }
  }

  std::vector<Slowdown> all = report.timeline.slowdowns;
  std::erase_if(all, [&](const Slowdown& kept) { return kept.share >= 1 - thresholds.tolerance; });
  for (const Confirmed& confirmed : found) {
    Slowdown slowdown = confirmed.slowdown;
    const auto is_simultaneous = [&](const Confirmed& other) {
      return other.slowdown.host != slowdown.host && overlap(other.slowdown, slowdown);
    };
    if (!confirmed.is_slow_in_repeat && std::ranges::any_of(found, is_simultaneous)) {
      // Hosts that are slow whenever many pairs run compete for a link that they share.
      if (!confirmed.is_fine_among_many) continue;
      slowdown.with_others = true;
    }
    const auto same = std::ranges::find_if(
        all, [&](const Slowdown& kept) { return kept.host == slowdown.host && overlap(kept, slowdown); });
    if (same != all.end()) {
      same->start_s = std::min(same->start_s, slowdown.start_s);
      same->end_s = std::max(same->end_s, slowdown.end_s);
      same->with_others &= slowdown.with_others;
    } else if (static_cast<std::size_t>(std::ranges::count(all, slowdown.host, &Slowdown::host)) <
               most_of_a_host) {
      all.push_back(slowdown);
    }
  }
  std::stable_sort(all.begin(), all.end(),
                   [](const Slowdown& a, const Slowdown& b) { return a.start_s < b.start_s; });
  return all;
}

bool may_be_during(const Slowdown& slowdown, const GroupTest& test, const Report& report) {
  return std::ranges::none_of(report.pairs, [&](const GroupTest& pair) {
    return test.time_s && pair.time_s && has(pair.hosts, slowdown.host) &&
           ((pair.time_s >= slowdown.end_s && pair.time_s < test.time_s) ||
            (pair.time_s > test.time_s && pair.time_s < slowdown.start_s));
  });
}

std::string describe_slowdown(const Report& report, const Slowdown& slowdown) {
  return fmt::format(
      "it was slow in every test from {} to {}: with each partner it reached {:.0f}% of the fleet's "
      "bandwidth{}{}",
      analysis::describe_moment(report, slowdown.start_s), analysis::describe_moment(report, slowdown.end_s),
      100 * slowdown.share, slowdown.adapter.empty() ? "" : " over " + slowdown.adapter,
      slowdown.with_others
          ? "; another host was slow at the same time, so a switch that they share may be at fault"
          : "");
}

}  // namespace ncclbench::verdict
