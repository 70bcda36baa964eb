#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "results/model/job_state.hpp"

namespace ncclbench::analysis {

/// Places in `WaitGraph::ranks`.
using RankPlaces = std::vector<std::size_t>;

/// One call in which ranks wait, and where the other ranks of its group stand.
struct Wait {
  std::string group;
  std::uint64_t sequence = 0;
  const Call* call = nullptr;  // null where only launches are counted
  RankPlaces waiters;
  RankPlaces awaited;               // they have not reached it, or nothing is known of them
  RankPlaces finished;              // they are past it
  bool is_certain = true;           // false where the waiters may have finished it
  bool finish_is_inferred = false;  // from counts that a dump gives without their group's name
};

/// Who waits for whom, across all the groups of a job. A rank waits in its oldest pending call, and that call
/// waits for the ranks of its group that have not reached it. The job must outlive the graph.
class WaitGraph {
 public:
  explicit WaitGraph(const JobState& state);
  WaitGraph(const WaitGraph&) = delete;
  WaitGraph& operator=(const WaitGraph&) = delete;

  const JobState& job;
  std::vector<const RankState*> ranks;  // the job's, and then those of which only the number is known
  std::map<std::string, RankPlaces> members;
  std::vector<Wait> waits;
  std::vector<std::vector<std::size_t>> waits_of;  // for each rank, places in `waits`

  /// The ranks that made a call only after it had timed out for another, each with its delay in seconds.
  std::map<std::size_t, std::pair<const Call*, double>> late;

  /// One dump shows a call as finished that another has not launched, so the job moved between them.
  bool spans_moments = false;

  /// No source gives the job's size, but a group lacks a member, so the last rank was added.
  bool last_rank_is_inferred = false;

  /// "group 41 (tp)", or "communicator 0x7ef0".
  std::string describe_group(const std::string& name) const;

  /// "all_reduce 4410 of group 41 (tp)".
  std::string describe(const Wait& wait) const;

  bool is_on_gloo(const std::string& group) const;

 private:
  const ProcessGroup& group_named(const std::string& name) const;
  const GroupProgress* progress_of(std::size_t rank, const std::string& group) const;
  bool lacks_a_member(const std::string& group) const;
  void add_absent_ranks();
  void add_members();
  const Call* oldest_unfinished_call(std::size_t rank) const;
  void place_peer(Wait& wait, std::size_t peer);
  void place_group(Wait& wait);
  void find_unfinished_calls();
  void find_late_ranks();
  void add_waits_in_calls();
  void add_waits_by_count(const std::string& group);

  std::deque<RankState> absent_;
  std::map<std::string, const ProcessGroup*> groups_;
  std::map<int, std::size_t> by_number_;
  std::map<std::string, std::pair<std::uint64_t, std::uint64_t>> least_and_most_launched_;
  std::vector<const Call*> waiting_in_;
};

/// Whether no rank can finish such a call before every rank of the group has made it.
bool needs_every_rank(const Call& call);

}  // namespace ncclbench::analysis
