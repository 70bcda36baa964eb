#include "harness/accept/tester.hpp"

#include "harness/accept/member_json.hpp"
#include "harness/probe/survey_plan.hpp"
#include "results/accept/rail_seats.hpp"
#include "results/diagnose/networks.hpp"
#include "results/model/report_json.hpp"
#include "results/support/ranges.hpp"
#include "results/support/text.hpp"

namespace ncclbench {

std::string obstacle_on(const Path& path) {
  if (!path.reachable)
    return fmt::format("{} cannot reach {} over {} ({})", path.from, path.to, path.interface, path.failure);
  return path.passing_mtu ? fmt::format("full-size packets are lost on {}", path.interface) : "";
}

Tester::Tester(Job& job, const Report& facts, std::uint64_t bytes)
    : job_(job), cluster_(facts), needed_(cluster_), bytes_(bytes) {}

std::vector<int> Tester::processes_on(const std::vector<std::string>& hosts) const {
  std::vector<int> indexes;
  for (const std::string& host : hosts) {
    for (const Process* process : cluster_.processes_on(host)) indexes.push_back(process->index);
  }
  return indexes;
}

Tester::Fixture Tester::fixture_for(std::vector<std::string> hosts, std::vector<int> processes) const {
  const int ranks = static_cast<int>(processes.size());
  return {
      {.hosts = std::move(hosts), .collective = std::string(name(Collective::all_reduce)), .ranks = ranks},
      {.processes = sorted_unique(std::move(processes)), .bytes = bytes_}};
}

std::vector<GroupTest> Tester::test_each_alone(const std::vector<std::string>& hosts) {
  std::vector<Fixture> fixtures;
  fixtures.reserve(hosts.size());
  for (const std::string& host : hosts) fixtures.push_back(fixture_for({host}, processes_on({host})));
  return run(fixtures);
}

GroupTest Tester::test_together(const std::vector<std::string>& hosts) {
  Fixture fixture = fixture_for(hosts, processes_on(hosts));
  fixture.order.is_subgroup = hosts.size() == 1 && cluster_.spans_hosts();
  return run({fixture}).at(0);
}

std::vector<GroupTest> Tester::test_pairs(const PairRound& pairs) {
  std::vector<GroupTest> tests = probe_pairs(pairs);
  std::set<std::string> cut_off;
  for (const GroupTest& test : tests) {
    if (!test.failure.empty()) cut_off.insert(test.hosts.front());
  }

  std::map<std::size_t, std::vector<Fixture>> batches;
  for (const auto& [from, to] : pairs) {
    if (cut_off.contains(from)) continue;
    const std::vector<RailMatch> matches = match_rails(cluster_, from, to);
    for (std::size_t rail = 0; rail < matches.size(); ++rail) {
      const RailMatch& match = matches[rail];
      Fixture fixture = fixture_for({from, to}, {match.from.process, match.to.process});
      fixture.test.rail = matches.size() > 1 ? std::to_string(rail) : "";
      fixture.test.collective = name(pair_collective(job_.backend().choice.mover));
      fixture.order.over_network = true;
      fixture.order.adapters = {{match.from.process, match.from.adapter},
                                {match.to.process, match.to.adapter}};
      fixture.turn = rail;
      batches[match.batch].push_back(std::move(fixture));
    }
  }
  for (const auto& [batch, fixtures] : batches) {
    for (GroupTest& test : run(fixtures)) tests.push_back(std::move(test));
  }
  return tests;
}

/// A library spreads TCP over its interfaces as it likes, so where there are several, each gets a stream too.
std::vector<GroupTest> Tester::probe_pairs(const PairRound& pairs) {
  std::vector<GroupTest> own;
  const Directory* directory = job_.directory();
  job_.progress().enter(Phase::probing);
  job_.progress().allow(Seconds(5));
  for (const auto& [from, to] : pairs) {
    const int prober = prober_of(cluster_, from);
    if (directory == nullptr || prober != job_.everyone().self()) continue;
    std::vector<Target> targets = targets_between(cluster_, *cluster_.host(from), *cluster_.host(to));
    const std::set<std::string> selected = selected_interfaces(cluster_, *cluster_.host(to));
    std::erase_if(targets,
                  [&](const Target& target) { return !selected.contains(target.path.peer_interface); });
    std::vector<Path> paths = probe_reach(*directory, targets);
    std::erase_if(paths, [&](const Path& path) {
      return !needed_.contains(path) || (!path.reachable && is_named_for_containers(path.peer_interface));
    });

    const bool striped = paths.size() > 1 && expects_tcp(cluster_, *cluster_.processes_on(from).front());
    for (const Path& path : paths) {
      GroupTest test{.hosts = {from, to},
                     .adapters = {path.interface, path.peer_interface},
                     .collective = std::string(tcp_stream),
                     .failure = obstacle_on(path)};
      if (test.failure.empty() && !striped) continue;
      if (striped) test.rail = path.network;
      if (test.failure.empty())
        test.busbw_GBps =
            best_rate(probe_rate(*directory, {prober_of(cluster_, to), path}, Seconds(0.12))) / 8;
      own.push_back(std::move(test));
    }
  }
  return concatenate(job_.everyone(), std::move(own));
}

std::vector<GroupTest> Tester::run(const std::vector<Fixture>& fixtures) {
  const Team& everyone = job_.everyone();
  const Fixture* own = nullptr;
  std::size_t turns = 0;
  for (const Fixture& fixture : fixtures) {
    turns = std::max(turns, fixture.turn + 1);
    if (has(fixture.order.processes, everyone.self())) own = &fixture;
  }
  job_.progress().enter(Phase::measuring);
  // A child's own timeout must come first.
  if (job_.backend().choice.mover == Mover::nccl) job_.progress().allow(job_.timeout() + Seconds(10));

  std::vector<GroupTest> concluded;
  const std::unique_ptr<GroupRun> group = own != nullptr ? start_group(job_, own->order) : nullptr;
  for (std::size_t turn = 0; turn < turns; ++turn) {
    smallest(everyone, 0);
    job_.progress().step();
    if (own == nullptr || own->turn != turn) continue;
    const Team team = everyone.subteam(own->order.processes);
    GroupOutcome outcome = group->measure();
    last_rows_ = outcome.rows;
    if (!team.leads()) outcome.rows.clear();
    const std::vector<GroupOutcome> outcomes = all_gather(team, std::move(outcome));
    if (team.leads()) concluded.push_back(conclude(*own, outcomes));
  }
  return concatenate(everyone, std::move(concluded));
}

GroupTest Tester::conclude(const Fixture& fixture, const std::vector<GroupOutcome>& outcomes) const {
  GroupTest test = fixture.test;
  test.bytes = fixture.order.bytes;
  const auto host_of = [&](std::size_t place) {
    return cluster_.report.processes.at(static_cast<std::size_t>(fixture.order.processes[place])).host;
  };
  std::map<std::string, std::string> adapters;
  std::map<std::pair<bool, std::string>, std::vector<std::string>> failures;  // a crash sorts last
  for (std::size_t place = 0; place < outcomes.size(); ++place) {
    const GroupOutcome& outcome = outcomes[place];
    const auto pinned = fixture.order.adapters.find(fixture.order.processes[place]);
    adapters[host_of(place)] = outcome.adapter;
    // A plug-in's own name for a device, such as "Libfabric/0", says less than the name that was pinned.
    if ((outcome.adapter.empty() || contains(outcome.adapter, "/")) &&
        pinned != fixture.order.adapters.end() && !pinned->second.empty())
      adapters[host_of(place)] = pinned->second;
    const bool fell_back = pinned != fixture.order.adapters.end() && !pinned->second.empty() &&
                           cluster_.report.buffers == "cuda" &&
                           find_interface(*cluster_.host(host_of(place)), outcome.adapter) != nullptr;
    if (fell_back && outcome.failure.empty()) {
      const std::string failure =
          fmt::format("NCCL used TCP on {}, and not {}", outcome.adapter, pinned->second);
      failures[{false, failure}].push_back(host_of(place));
    }
    if (!outcome.failure.empty()) failures[{outcome.crashed, outcome.failure}].push_back(host_of(place));
  }
  for (const std::string& host : fixture.order.over_network ? test.hosts : std::vector<std::string>()) {
    const std::set<std::string> selected = selected_interfaces(cluster_, *cluster_.host(host));
    const bool only_one = selected.size() == 1 && expects_tcp(cluster_, *cluster_.processes_on(host).front());
    test.adapters.push_back(adapters[host].empty() && only_one ? *selected.begin() : adapters[host]);
  }
  if (!failures.empty()) {
    test.failure =
        fmt::format("on {}, {}", format_hosts(failures.rbegin()->second), failures.rbegin()->first.second);
    return test;
  }

  const std::vector<Row>& rows = outcomes.front().rows;
  for (const Row& row : rows) {
    if (!row.skipped.empty()) test.failure = row.skipped;
    if (row.wrong > 0U)
      test.failure = fmt::format("{} at {}", count_of(*row.wrong, "wrong value"), format_size(row.bytes));
  }
  if (!test.failure.empty()) return test;
  // Medians, so that one disturbed call fails nobody.
  test.latency_us = rows.at(0).percentiles->p50_us;
  test.busbw_GBps =
      *rows.back().busbw_GBps * *rows.back().time_us / std::max(rows.back().percentiles->p50_us, 1e-3);
  return test;
}

}  // namespace ncclbench
