#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/analysis/leaves.hpp"
#include "results/analysis/paths.hpp"
#include "results/verdict/host_verdicts.hpp"

namespace ncclbench::accept {

// Which pairs to test. Every deputy works out the same from the same facts.

/// Pairs that share no host, and so can be tested at once.
using PairRound = std::vector<analysis::HostPair>;

/// Rounds of a round-robin tournament, spread evenly over it. Unless told: all of them up to 32 hosts, and
/// eight beyond. Each cycle of a burn-in takes others.
std::vector<PairRound> round_robin(const std::vector<std::string>& hosts, std::optional<int> rounds,
                                   int cycle);

/// The round robin of each leaf, all at once, and then a few rounds with one pair for each leaf between them.
/// Hosts on no known leaf count as one.
std::vector<PairRound> pair_rounds(const analysis::Leaves& leaves, const std::vector<std::string>& hosts,
                                   std::optional<int> rounds, int cycle);

/// Each suspect with two sound hosts, and every other slow pair again. Pairs that may share an uplink do not
/// run at once, as far as a few dozen rounds allow.
std::vector<PairRound> recheck_rounds(const verdict::HostVerdicts& host_verdicts,
                                      const analysis::Leaves& leaves, const std::vector<std::string>& usable,
                                      int cycle);

/// In each round the leaves meet in pairs, with all their hosts.
std::vector<PairRound> uplink_rounds(const analysis::Leaves& leaves, const std::vector<std::string>& hosts,
                                     int cycle);

/// Each suspected leaf with the two nearest that are not, since the spine above them may be oversubscribed.
std::vector<PairRound> uplink_recheck_rounds(const analysis::Leaves& leaves,
                                             const std::vector<std::string>& hosts,
                                             const std::vector<std::string>& suspects);

PairRound one_round_within_leaves(const analysis::Leaves& leaves, const std::vector<std::string>& hosts);

/// Where the leaves are unknown: the hosts that keep turning up in pairs which were slow only among others,
/// all at once with other hosts.
std::vector<PairRound> shared_uplink_rounds(const std::vector<verdict::Link>& links,
                                            const std::vector<std::string>& hosts, int cycle);

/// Hosts that have failed outright with two partners and worked with none, so that more tests would only cost
/// timeouts.
std::set<std::string> excluded_hosts(const std::vector<GroupTest>& pairs);

}  // namespace ncclbench::accept
