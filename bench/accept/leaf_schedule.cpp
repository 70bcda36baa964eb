// The rounds that depend on which switch each host is on.

#include <algorithm>

#include "bench/accept/schedule.hpp"
#include "results/common/text.hpp"

namespace ncclbench::accept {
namespace {

using HostList = std::vector<std::string>;

/// The hosts of the known leaves, and the leaves' names in order.
struct KnownLeaves {
  KnownLeaves(const analysis::Leaves& leaves, const HostList& all) {
    for (auto& [leaf, own] : leaves.group(all)) {
      if (leaf.empty()) continue;
      names.push_back(leaf);
      hosts[leaf] = std::move(own);
    }
  }

  HostList names;
  std::map<std::string, HostList> hosts;
};

/// As many pairs as the smaller side has hosts. `turn` varies who meets whom, and so the routes.
void add_pairs_between(PairRound& round, const HostList& ours, const HostList& theirs, std::size_t turn) {
  for (std::size_t place = 0; place < std::min(ours.size(), theirs.size()); ++place)
    round.push_back({ours[(place + turn) % ours.size()], theirs[(place + 2 * turn) % theirs.size()]});
}

/// The hosts that, between them, have a part in every one of the pairs.
HostList fewest_hosts_in(std::vector<const verdict::Link*> links) {
  HostList hosts;
  while (!links.empty()) {
    std::map<std::string, std::size_t> counts;
    for (const verdict::Link* link : links) {
      ++counts[link->a];
      ++counts[link->b];
    }
    const auto most = std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
    if (most->second < 2) break;
    hosts.push_back(most->first);
    std::erase_if(
        links, [&](const verdict::Link* link) { return link->a == hosts.back() || link->b == hosts.back(); });
  }
  return hosts;
}

}  // namespace

std::vector<PairRound> pair_rounds(const analysis::Leaves& leaves, const HostList& hosts,
                                   std::optional<int> rounds, int cycle) {
  const auto groups = leaves.group(hosts);
  std::vector<PairRound> all;
  HostList names;
  std::size_t smallest = hosts.size();
  for (const auto& [leaf, own] : groups) {
    const std::vector<PairRound> inside =
        round_robin(own, rounds || hosts.size() <= 32 ? rounds : std::optional(8), cycle);
    all.resize(std::max(all.size(), inside.size()));
    for (std::size_t place = 0; place < inside.size(); ++place)
      all[place].insert(all[place].end(), inside[place].begin(), inside[place].end());
    names.push_back(std::to_string(names.size()));
    smallest = std::min(smallest, own.size());
  }

  // One pair for each leaf loads no uplink. A host with fewer than two neighbors needs such partners.
  const std::size_t across = groups.size() < 2 ? 0 : smallest < 3 ? 6 : 3;
  std::vector<std::size_t> turns(groups.size(), static_cast<std::size_t>(cycle) * across);
  const auto next_host_of = [&](const std::string& name) {
    const std::size_t place = *parse_number<std::size_t>(name);
    return groups[place].second[turns[place]++ % groups[place].second.size()];
  };
  const std::vector<PairRound> between = round_robin(names, static_cast<int>(across), cycle);
  for (std::size_t place = 0; place < across; ++place) {
    PairRound& round = all.emplace_back();
    for (const auto& [from, to] : between[place % between.size()])
      round.push_back({next_host_of(from), next_host_of(to)});
  }
  return all;
}

std::vector<PairRound> uplink_rounds(const analysis::Leaves& leaves, const HostList& hosts, int cycle) {
  constexpr int partners = 4;
  const KnownLeaves known(leaves, hosts);
  std::vector<PairRound> between = round_robin(known.names, partners, cycle);
  if (between.size() == 1) between.push_back(between.front());
  std::vector<PairRound> all;
  for (const PairRound& of_leaves : between) {
    PairRound round;
    for (const auto& [from, to] : of_leaves)
      add_pairs_between(round, known.hosts.at(from), known.hosts.at(to),
                        all.size() + static_cast<std::size_t>(cycle));
    all.push_back(std::move(round));
  }
  return all;
}

std::vector<PairRound> uplink_recheck_rounds(const analysis::Leaves& leaves, const HostList& hosts,
                                             const HostList& suspects) {
  const KnownLeaves known(leaves, hosts);
  std::vector<PairRound> all;
  std::set<std::pair<std::size_t, std::string>> busy;
  for (std::size_t place = 0; place < known.names.size(); ++place) {
    const std::string& own = known.names[place];
    int wanted = has(suspects, own) ? 2 : 0;
    for (std::size_t step = 1; wanted > 0 && step < 2 * known.names.size(); ++step) {
      const std::size_t other = step % 2 == 1 ? place + (step + 1) / 2 : place - step / 2;
      if (other >= known.names.size() || has(suspects, known.names[other])) continue;
      std::size_t round = 0;
      while (busy.contains({round, own}) || busy.contains({round, known.names[other]})) ++round;
      busy.insert({{round, own}, {round, known.names[other]}});
      all.resize(std::max(all.size(), round + 1));
      add_pairs_between(all[round], known.hosts.at(own), known.hosts.at(known.names[other]), round + 1);
      --wanted;
    }
  }
  return all;
}

PairRound one_round_within_leaves(const analysis::Leaves& leaves, const HostList& hosts) {
  PairRound round;
  for (const auto& [leaf, own] : KnownLeaves(leaves, hosts).hosts) {
    for (std::size_t place = 0; place + 1 < own.size(); place += 2)
      round.push_back({own[place], own[place + 1]});
  }
  return round;
}

std::vector<PairRound> shared_uplink_rounds(const std::vector<verdict::Link>& links, const HostList& hosts,
                                            int cycle) {
  constexpr std::size_t most_suspects = 64;
  const std::set<std::string> usable(hosts.begin(), hosts.end());
  std::vector<const verdict::Link*> recovered;
  for (const verdict::Link& link : links) {
    if (link.good() && link.recovered_in_cycle == cycle && usable.contains(link.a) && usable.contains(link.b))
      recovered.push_back(&link);
  }
  const HostList suspects =
      recovered.size() < 3 || recovered.size() > 16 * most_suspects ? HostList() : fewest_hosts_in(recovered);
  if (suspects.size() < 2 || suspects.size() > std::min(most_suspects, hosts.size() / 2)) return {};
  HostList others;
  std::ranges::remove_copy_if(hosts, std::back_inserter(others),
                              [&](const std::string& host) { return has(suspects, host); });
  // The partners are spread over the list, so that they are unlikely to share an uplink themselves.
  std::vector<PairRound> all(2);
  for (std::size_t round = 0; round < all.size(); ++round) {
    for (std::size_t place = 0; place < suspects.size(); ++place)
      all[round].push_back(
          {suspects[place], others[(place * others.size() / suspects.size() + round) % others.size()]});
  }
  return all;
}

}  // namespace ncclbench::accept
