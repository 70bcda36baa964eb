#include "results/model/job_state.hpp"

#include <algorithm>
#include <map>

namespace ncclbench {
namespace {

template <class Value>
void fill_if_unknown(Value& own, Value& other) {
  if (own == Value()) own = std::move(other);
}

void merge_rank(RankState& own, RankState& other) {
  fill_if_unknown(own.rank, other.rank);
  fill_if_unknown(own.host, other.host);
  fill_if_unknown(own.pid, other.pid);
  fill_if_unknown(own.source, other.source);
  fill_if_unknown(own.idle_s, other.idle_s);
  fill_if_unknown(own.kernel_wait, other.kernel_wait);
  own.timed_out |= other.timed_out;
  if (own.contact == Contact::not_asked ||
      (own.contact == Contact::answered && !other.contact_detail.empty())) {
    own.contact = other.contact;
    own.contact_detail = std::move(other.contact_detail);
  }
  if (own.activity == Activity::unknown) {
    own.activity = other.activity;
    own.operation = std::move(other.operation);
    own.code = std::move(other.code);
    own.stack = std::move(other.stack);
    own.busy = other.busy;
  }
  if (own.has_dump && other.has_dump) return;
  std::ranges::move(other.groups, std::back_inserter(own.groups));
  if (!other.has_dump) return;
  own.has_dump = true;
  own.calls = std::move(other.calls);
  own.unusual_call = std::move(other.unusual_call);
  own.last_call_age_s = other.last_call_age_s;
}

}  // namespace

bool most_ranks_are_busy(const JobState& job) {
  return 2 * std::ranges::count(job.ranks, true, &RankState::busy) > std::ssize(job.ranks);
}

void merge(JobState& job, JobState more) {
  job.size = std::max(job.size, more.size);
  job.uses_gpus = std::max(job.uses_gpus, more.uses_gpus);
  fill_if_unknown(job.movement, more.movement);

  std::map<std::string, std::size_t> groups;
  for (std::size_t place = 0; place < job.groups.size(); ++place) groups[job.groups[place].name] = place;
  for (ProcessGroup& group : more.groups) {
    const auto [known, is_new] = groups.try_emplace(group.name, job.groups.size());
    if (is_new) {
      job.groups.push_back(std::move(group));
    } else {
      fill_if_unknown(job.groups[known->second].ranks, group.ranks);
    }
  }

  std::map<int, std::size_t> by_number;
  std::map<std::pair<std::string, int>, std::size_t> by_process;
  for (std::size_t place = 0; place < job.ranks.size(); ++place) {
    const RankState& rank = job.ranks[place];
    if (rank.rank) by_number[*rank.rank] = place;
    if (rank.pid && !rank.host.empty()) by_process[{rank.host, *rank.pid}] = place;
  }
  for (RankState& rank : more.ranks) {
    const auto numbered = by_number.find(rank.rank.value_or(-1));
    const auto placed = by_process.find({rank.host, rank.pid.value_or(-1)});
    if (numbered != by_number.end()) {
      merge_rank(job.ranks[numbered->second], rank);
    } else if (placed != by_process.end() && !(rank.rank && job.ranks[placed->second].rank)) {
      merge_rank(job.ranks[placed->second], rank);
    } else {
      job.ranks.push_back(std::move(rank));
    }
  }
  std::stable_sort(job.ranks.begin(), job.ranks.end(),
                   [](const RankState& a, const RankState& b) { return a.rank < b.rank; });
}

}  // namespace ncclbench
