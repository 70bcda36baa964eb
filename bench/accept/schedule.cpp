#include "bench/accept/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace ncclbench::accept {
namespace {

/// The circle method: the last position stays, and the others are paired across an axis that turns. With an
/// odd number of hosts that position is empty.
PairRound tournament_round(const std::vector<std::string>& hosts, std::size_t turning, std::size_t axis) {
  PairRound round;
  if (turning < hosts.size()) round.push_back({hosts[axis], hosts.back()});
  for (std::size_t step = 1; step <= turning / 2; ++step)
    round.push_back({hosts[(axis + step) % turning], hosts[(axis + turning - step) % turning]});
  return round;
}

/// Puts each pair in the first round that has room for it, and leaves out those that would need too many.
class RoundFiller {
 public:
  void add(const std::string& a, const std::string& b) {
    if (a == b) return;
    constexpr std::size_t most_rounds = 8;
    for (std::size_t round = 0; round < most_rounds; ++round) {
      if (busy_.contains({round, a}) || busy_.contains({round, b})) continue;
      busy_.insert({{round, a}, {round, b}});
      rounds.resize(std::max(rounds.size(), round + 1));
      return rounds[round].push_back({a, b});
    }
  }

  std::vector<PairRound> rounds;

 private:
  std::set<std::pair<std::size_t, std::string>> busy_;
};

}  // namespace

std::vector<PairRound> round_robin(const std::vector<std::string>& hosts, std::optional<int> rounds,
                                   int cycle) {
  if (hosts.size() < 2) return {};
  const std::size_t turning = hosts.size() - 1 + hosts.size() % 2;
  const std::size_t count = std::min(turning, rounds               ? static_cast<std::size_t>(*rounds)
                                              : hosts.size() <= 32 ? turning
                                                                   : 8);
  std::vector<PairRound> all;
  std::set<std::size_t> axes;
  for (std::size_t i = 0; i < count; ++i) {
    // Steps of the golden ratio have no period, which would cut the hosts into sets that never meet.
    const double turn = static_cast<double>(static_cast<std::size_t>(cycle) * count + i) * std::numbers::phi;
    auto axis = static_cast<std::size_t>(std::fmod(turn, 1) * static_cast<double>(turning));
    while (!axes.insert(axis).second) axis = (axis + 1) % turning;
    all.push_back(tournament_round(hosts, turning, axis));
  }
  return all;
}

std::vector<PairRound> recheck_rounds(const verdict::HostVerdicts& host_verdicts,
                                      const std::vector<std::string>& usable) {
  const std::set<std::string> is_usable(usable.begin(), usable.end());
  std::map<std::string, std::set<std::string>> partners;
  std::set<std::string> proven;
  for (const verdict::Link& link : host_verdicts.links) {
    partners[link.a].insert(link.b);
    partners[link.b].insert(link.a);
    if (link.good()) proven.insert({link.a, link.b});
  }
  std::vector<std::string> healthy = host_verdicts.hosts_with(HostResult::pass);
  if (healthy.empty())
    std::copy_if(usable.begin(), usable.end(), std::back_inserter(healthy), [&](const std::string& host) {
      return proven.contains(host) && !host_verdicts.isolation.hosts.contains(host);
    });

  RoundFiller filler;
  std::size_t next_healthy = 0;
  std::string last_suspect;
  for (const std::string& host : usable) {
    if (proven.contains(host) && !host_verdicts.isolation.hosts.contains(host)) continue;
    for (std::size_t i = 0; i < std::min<std::size_t>(healthy.size(), 2); ++i)
      filler.add(host, healthy[next_healthy++ % healthy.size()]);
    if (!last_suspect.empty() && !partners[host].contains(last_suspect)) filler.add(last_suspect, host);
    last_suspect = host;
  }
  for (const verdict::LinkList* links :
       {&host_verdicts.isolation.unexplained, &host_verdicts.isolation.between_islands}) {
    for (const verdict::Link* link : *links) {
      if (!link->failed() && link->attempts < 3 && is_usable.contains(link->a) && is_usable.contains(link->b))
        filler.add(link->a, link->b);
    }
  }
  return filler.rounds;
}

std::set<std::string> excluded_hosts(const std::vector<GroupTest>& pairs) {
  std::map<std::string, std::set<std::string>> failed_with;
  std::map<std::string, int> failed_tests;
  std::set<std::string> worked;
  for (const GroupTest& test : pairs) {
    for (std::size_t side = 0; side < 2; ++side) {
      const std::string& host = test.hosts[side];
      if (test.failure.empty()) worked.insert(host);
      if (test.failure.empty()) continue;
      const bool is_new = failed_with[host].insert(test.hosts[1 - side]).second;
      if (is_new && test.stage != AcceptStage::checks) ++failed_tests[host];
    }
  }
  std::set<std::string> hopeless;
  for (const auto& [host, partners] : failed_with) {
    // A failure with a host that works with no partner is no evidence, until it is clear that no pair works
    // at all.
    const auto healthy =
        std::ranges::count_if(partners, [&](const auto& other) { return worked.contains(other); });
    if (!worked.contains(host) && (healthy >= 2 || (worked.empty() && failed_tests[host] >= 4)))
      hopeless.insert(host);
  }
  return hopeless;
}

}  // namespace ncclbench::accept
