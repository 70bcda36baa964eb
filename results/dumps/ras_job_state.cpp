// The part of RasReports that turns a report into the state of a job.

#include <fmt/format.h>

#include <set>

#include "results/common/text.hpp"
#include "results/dumps/ras_reports.hpp"

namespace ncclbench::dumps {
namespace {

using Launches = std::map<std::string, std::uint64_t>;  // by collective

constexpr std::size_t most_ras_ranks = 1 << 17;

std::uint64_t total_of(const Launches& launches) {
  std::uint64_t total = 0;
  for (const auto& [collective, count] : launches) total += count;
  return total;
}

/// The first collective that one has launched more often than the other.
std::string lead_of(const Launches& one, const Launches& other) {
  const auto ahead =
      std::ranges::find_if(one, [&](const auto& entry) { return entry.second > other.at(entry.first); });
  return ahead == one.end() ? "" : ahead->first;
}

/// A rank that is not named for a collective has launched it as often as the largest unnamed group.
Launches launches_of_unnamed(const RasCommunicator& communicator) {
  Launches launches;
  for (const auto& [collective, counts] : communicator.counts) {
    launches[collective] =
        std::ranges::max_element(counts, {}, [](const auto& entry) {
          return std::pair(entry.second.ranks > entry.second.named.size(), entry.second.ranks);
        })->first;
  }
  return launches;
}

class RasJobBuilder {
 public:
  explicit RasJobBuilder(const RasReport& report) : report_(report) {
    for (const RasCommunicator& communicator : report.communicators) {
      if (communicator.is_whole_job && world_ == nullptr) world_ = &communicator;
    }
    // The job's numbers are known first, so that the ranks of the other communicators can be joined to them.
    if (world_ != nullptr) add(*world_);
    for (const RasCommunicator& communicator : report.communicators) {
      if (&communicator != world_) add(communicator);
    }
  }

  JobState take() { return std::move(job_); }

 private:
  struct Member {
    std::size_t place;
    Launches launches;
    std::size_t ranks = 1;
  };

  std::size_t place_of_rank(const RasCommunicator& communicator, const RasRank& rank) {
    const std::string key = rank.pid ? fmt::format("{} {} {}", rank.address, *rank.pid, rank.gpu)
                                     : fmt::format("{} {}", communicator.hash, rank.rank);
    const auto [known, is_new] = places_.try_emplace(key, job_.ranks.size());
    if (is_new) job_.ranks.push_back({.host = rank.address, .pid = rank.pid, .source = report_.file});
    if (&communicator == world_) job_.ranks[known->second].rank = rank.rank;
    return known->second;
  }

  void add_missing_ranks(const RasCommunicator& communicator) {
    for (const RasRank& missing : communicator.missing) {
      RankState& rank = job_.ranks[place_of_rank(communicator, missing)];
      const bool is_dead = std::ranges::any_of(report_.dead, [&](const RasRank& dead) {
        return dead.address == missing.address && dead.pid == missing.pid;
      });
      rank.groups.push_back({communicator.hash});
      rank.contact = is_dead ? Contact::gone : Contact::frozen;
      rank.contact_detail = is_dead
                                ? "is considered dead by NCCL's RAS, which it has not answered for a minute"
                                : "gave NCCL's RAS no answer: it is stopped, has just ended, or is cut off";
    }
  }

  /// In the communicator of the whole job, the ranks that a text report does not name are all the rest.
  void add_unnamed_ranks(const RasCommunicator& communicator, std::map<int, Member>& named,
                         std::vector<Member>& members) {
    const Launches usual = launches_of_unnamed(communicator);
    std::vector<Member> unnamed;
    for (const auto& [collective, counts] : communicator.counts) {
      for (const auto& [launches, count] : counts) {
        Launches own = usual;
        own[collective] = launches;
        if (count.ranks > count.named.size() &&
            std::ranges::find(unnamed, own, &Member::launches) == unnamed.end())
          unnamed.push_back({0, own, std::min(count.ranks - count.named.size(), most_ras_ranks)});
      }
    }
    if (&communicator == world_ && unnamed.size() == 1 && communicator.counts.size() == 1 &&
        report_.size ==
            std::ssize(named) + std::ssize(communicator.missing) + static_cast<int>(unnamed.front().ranks) &&
        unnamed.front().launches.begin()->second < communicator.counts.begin()->second.rbegin()->first) {
      for (int rank = 0; rank < *report_.size; ++rank) {
        if (!named.contains(rank) &&
            std::ranges::find(communicator.missing, rank, &RasRank::rank) == communicator.missing.end())
          members.push_back({place_of_rank(communicator, {rank}), usual});
      }
      return;
    }
    for (Member& member : unnamed) {
      member.place = job_.ranks.size();
      job_.ranks.push_back({.source = report_.file, .unnamed_ranks = static_cast<int>(member.ranks)});
      members.push_back(std::move(member));
    }
  }

  /// Ranks that make the same calls are ahead or behind in all kinds at once. Two that are each ahead in one
  /// kind have made different calls. So, less surely, has a minority with a kind that the rest never
  /// launched.
  void add_differing_calls(const std::string& group, const std::vector<Member>& members) {
    std::map<Launches, std::size_t> ranks_with;
    for (const Member& member : members) ranks_with[member.launches] += member.ranks;
    const Launches usual =
        std::ranges::max_element(ranks_with, {}, [](const auto& entry) { return entry.second; })->first;
    const auto differs = [&](const Member& member) {
      const std::string lead = lead_of(member.launches, usual);
      return !lead.empty() && (!lead_of(usual, member.launches).empty() ||
                               (usual.at(lead) == 0 && lead != "AllReduce" &&
                                ranks_with.at(member.launches) < ranks_with.at(usual)));
    };
    const auto odd = std::ranges::find_if(members, differs);
    if (odd == members.end()) return;
    std::uint64_t in_common = 0;
    for (const auto& [collective, count] : usual) in_common += std::min(count, odd->launches.at(collective));
    for (const Member& member : members) {
      if (differs(member) || member.launches == usual)
        job_.ranks[member.place].calls.push_back(
            {group, in_common + 1,
             differs(member) ? lead_of(member.launches, usual) : lead_of(usual, odd->launches)});
    }
  }

  void add(const RasCommunicator& communicator) {
    job_.groups.push_back({communicator.hash});
    add_missing_ranks(communicator);
    const Launches usual = launches_of_unnamed(communicator);
    std::map<int, Member> named;
    for (const auto& [collective, counts] : communicator.counts) {
      for (const auto& [launches, count] : counts) {
        for (const RasRank& rank : count.named) {
          if (!named.contains(rank.rank))
            named.insert({rank.rank, {place_of_rank(communicator, rank), usual}});
          named.at(rank.rank).launches[collective] = launches;
        }
      }
    }
    std::vector<Member> members;
    members.reserve(named.size());
    for (const auto& [rank, member] : named) members.push_back(member);
    add_unnamed_ranks(communicator, named, members);
    for (const Member& member : members)
      job_.ranks[member.place].groups.push_back({communicator.hash, total_of(member.launches)});
    if (!members.empty()) add_differing_calls(communicator.hash, members);
  }

  const RasReport& report_;
  const RasCommunicator* world_ = nullptr;
  JobState job_{.uses_gpus = true};
  std::map<std::string, std::size_t> places_;
};

/// Equal counts show a hang only where they are also uneven: RAS does not count sends, receives or graphs.
Movement movement_between(const RasReport& earlier, const RasReport& later) {
  bool is_uneven = false;
  for (const RasCommunicator& now : later.communicators) {
    const auto before = std::ranges::find(earlier.communicators, now.hash, &RasCommunicator::hash);
    if (before == earlier.communicators.end() || before->counts.empty() || now.counts.empty()) continue;
    if (before->counts != now.counts)
      return before->missing == now.missing ? Movement::moving : Movement::unknown;
    is_uneven |= std::ranges::any_of(now.counts, [](const auto& entry) { return entry.second.size() > 1; });
  }
  return is_uneven ? Movement::still : Movement::unknown;
}

}  // namespace

JobState RasReports::job_state() const {
  if (reports_.empty()) return {};
  JobState job = RasJobBuilder(reports_.back()).take();
  if (reports_.size() > 1) job.movement = movement_between(reports_.front(), reports_.back());
  const bool lacks_ranks =
      std::ranges::find(job.ranks, Contact::gone, &RankState::contact) != job.ranks.end();
  if (job.movement == Movement::moving && lacks_ranks) job.movement = Movement::unknown;
  return job;
}

}  // namespace ncclbench::dumps
