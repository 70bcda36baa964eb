#include "results/dumps/inspections.hpp"

#include <fmt/format.h>

#include <set>

#include "results/analysis/events.hpp"
#include "results/common/address.hpp"
#include "results/common/ranges.hpp"
#include "results/common/text.hpp"

namespace ncclbench::dumps {
namespace {

/// A pending call of this age shows a hang, whatever else the ports may carry.
constexpr double oldest_call_of_moving_job_s = 30;

/// A machine shows the ranks of its containers too. Of two looks at one host, that from nearest stands.
void drop_repeated_hosts(std::vector<Report>& parts) {
  std::stable_sort(parts.begin(), parts.end(),
                   [](const Report& a, const Report& b) { return a.hosts.size() < b.hosts.size(); });
  std::set<std::pair<std::string, std::string>> seen;
  for (Report& part : parts) {
    std::set<std::string> repeated;
    std::erase_if(part.hosts, [&](const Host& host) {
      return !seen.insert({host.machine, host.name}).second && repeated.insert(host.name).second;
    });
    const auto is_repeated = [&](const auto& each) { return repeated.contains(each.host); };
    std::erase_if(part.processes, is_repeated);
    std::erase_if(part.ranks, is_repeated);
    if (part.job_state) std::erase_if(part.job_state->ranks, is_repeated);
  }
}

void add_part(Report& whole, Report& part) {
  const bool is_numbered =
      part.job_state &&
      std::ranges::any_of(part.job_state->ranks, [](const RankState& rank) { return rank.rank.has_value(); });
  std::map<int, int> new_index;
  for (Process& process : part.processes) {
    process.index = new_index[process.index] = static_cast<int>(whole.processes.size());
    whole.processes.push_back(std::move(process));
  }
  for (Rank& rank : part.ranks) {
    if (!new_index.contains(rank.process.value_or(-1))) continue;
    rank.process = new_index.at(*rank.process);
    if (!is_numbered) rank.rank = *rank.process;
    whole.ranks.push_back(std::move(rank));
  }
  for (const auto field : {&Report::launcher, &Report::job_id, &Report::backend, &Report::started_at}) {
    if ((whole.*field).empty()) whole.*field = part.*field;
  }
  whole.duration_s = std::max(whole.duration_s, part.duration_s);
  for (std::string& note : part.notes) {
    if (!has(whole.notes, note)) whole.notes.push_back(std::move(note));
  }
}

void require_one_job(const std::vector<Report>& parts) {
  std::map<int, const Report*> holders;
  const Report* sized = nullptr;
  for (const Report& part : parts) {
    if (!part.job_state || !part.job_state->size || part.hosts.empty()) continue;
    const Report* other =
        sized != nullptr && sized->job_state->size != part.job_state->size ? sized : nullptr;
    for (const Rank& rank : part.ranks) {
      if (!holders.try_emplace(rank.rank, &part).second) other = holders.at(rank.rank);
    }
    if (other != nullptr) {
      throw InputError(fmt::format(
          "{} and {} run different jobs ({} and {}): name only one job's hosts, or choose it with --only",
          printable(other->hosts.front().name), printable(part.hosts.front().name), printable(other->job_id),
          printable(part.job_id)));
    }
    sized = &part;
  }
}

/// Ranks that were not found are gone if a host has none, and no rank is connected to a host that was not
/// inspected.
void add_ranks_of_empty_hosts(Report& report) {
  JobState& job = *report.job_state;
  const analysis::ReportIndex report_index(report);
  std::vector<std::string> empty;
  std::size_t most_on_a_host = 0;
  for (const Host& host : report.hosts) {
    most_on_a_host = std::max(most_on_a_host, report_index.processes_on(host.name).size());
    if (report_index.processes_on(host.name).empty()) empty.push_back(host.name);
  }
  bool has_connected = false;
  for (const Process& process : report.processes) {
    for (const Connection& connection : process.connections) {
      if (connection.state == "established" && report_index.hosts_at(connection.peer_address).empty()) return;
      has_connected |= connection.sent_bytes > 0;
    }
  }
  const auto missing =
      static_cast<std::size_t>(std::max<std::ptrdiff_t>(job.size.value_or(0) - std::ssize(report.ranks), 0));
  if (!has_connected || missing == 0 || missing > empty.size() * most_on_a_host) return;
  JobState gone;
  for (int rank = 0; rank < *job.size; ++rank) {
    if (!std::ranges::binary_search(report.ranks, rank, {}, &Rank::rank))
      gone.ranks.push_back(
          {.rank = rank,
           .host = empty.size() == 1 ? empty.front() : "",
           .contact = Contact::gone,
           .contact_detail =
               fmt::format("has no process on any host, and {} has no rank at all", format_hosts(empty))});
  }
  merge(job, std::move(gone));
}

Movement movement_of(const JobState& job) {
  const auto count = [&](const auto& test) { return std::ranges::count_if(job.ranks, test); };
  const auto has_pending_call = [](const RankState& rank) {
    return std::ranges::find(rank.calls, CallState::pending, &Call::state) != rank.calls.end();
  };
  if (count(has_pending_call) > 0 && count([](const RankState& rank) {
                                       return rank.last_call_age_s &&
                                              rank.last_call_age_s < oldest_call_of_moving_job_s;
                                     }) == 0)
    return Movement::still;
  if (count([](const RankState& rank) { return rank.idle_s == 0; }) > 0) return Movement::moving;
  // Ranks that poll for a call change their stacks too, so those count only where no counter shows the data.
  if (count([](const RankState& rank) { return rank.idle_s.has_value(); }) > 0) return Movement::still;
  return most_ranks_are_busy(job) ? Movement::moving : Movement::unknown;
}

}  // namespace

void name_hosts(JobState& job, const Report& report) {
  const analysis::ReportIndex report_index(report);
  std::map<int, std::string> hosts;
  for (const Rank& rank : report.ranks) hosts[rank.rank] = rank.host;
  for (RankState& rank : job.ranks) {
    if (IpAddress::parse(rank.host)) rank.host = analysis::host_called(report_index, rank.host);
    if (rank.rank && hosts.contains(*rank.rank) && (rank.host.empty() || IpAddress::parse(rank.host)))
      rank.host = hosts.at(*rank.rank);
  }
}

Report merge_inspections(std::vector<Report> parts) {
  drop_repeated_hosts(parts);
  require_one_job(parts);
  Report whole{
      .status = Status::ok, .kind = "inspect", .tool = "ncclbench", .tool_version = NCCLBENCH_VERSION};
  for (Report& part : parts) {
    add_part(whole, part);
    std::ranges::move(part.hosts, std::back_inserter(whole.hosts));
  }
  std::ranges::sort(whole.ranks, {}, &Rank::rank);
  JobState job;
  for (Report& part : parts) {
    if (!part.job_state) continue;
    name_hosts(*part.job_state, whole);
    merge(job, std::move(*part.job_state));
  }
  job.movement = movement_of(job);
  whole.rank_count = job.size;
  whole.job_state = std::move(job);
  add_ranks_of_empty_hosts(whole);
  return whole;
}

}  // namespace ncclbench::dumps
