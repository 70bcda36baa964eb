#pragma once

#include <string>
#include <vector>

#include "results/analysis/wait_graph.hpp"

namespace ncclbench::analysis {

/// How a rank that holds a job up has stopped.
enum class Stop {
  frozen,  // it does not run, or does not answer
  gone,
  on_host,     // it has not made the call that the others wait in
  on_gpu,      // it has not finished a call that its peers have
  no_record,   // the waits lead to it, and nothing is known of it
  other_call,  // its call differs from the others' in kind, size, type or order
};

struct Culprit {
  std::size_t rank;  // a place in `WaitGraph::ranks`
  Stop stop;
};

enum class Outcome {
  no_hang,
  culprits,
  same_call,  // every rank that is waited for has made the call, and it does not end
  cannot_tell,
};

/// What the waits of a job lead to.
struct Blame {
  Outcome outcome = Outcome::no_hang;
  std::vector<Culprit> culprits;
  const Wait* wait = nullptr;        // the call that does not end, where that is the outcome
  std::vector<std::string> reasons;  // what the ranks' own states do not show
  bool is_guess = false;
  bool is_tie = false;         // the culprits disagree with each other, and either side may be right
  bool may_be_moving = false;  // a running job could have looked the same
};

/// Follows the waits to the ranks that wait for nobody. Where no record of calls singles any out, the stacks
/// are compared.
Blame find_culprits(const WaitGraph& graph);

/// The ranks whose call differs from that of the rest of their group.
Blame find_differing_calls(const WaitGraph& graph);

/// Where every waiting rank is waited for in turn: the ranks that made their calls in another order.
Blame find_deadlock(const WaitGraph& graph);

/// The ranks whose stacks show that they wait for no other.
Blame find_odd_stacks(const WaitGraph& graph);

/// "ranks 0-3", or for ranks without a number "pid 42 on n1".
std::string name_ranks(const WaitGraph& graph, const RankPlaces& ranks);

std::vector<Culprit> stopped_so(const RankPlaces& ranks, Stop stop);

/// Where the rank's main thread is: "all_reduce, from train (train.py:80)". Empty where that is unknown.
std::string describe_stack(const RankState& rank);

}  // namespace ncclbench::analysis
