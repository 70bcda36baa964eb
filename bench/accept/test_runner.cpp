#include "bench/accept/test_runner.hpp"

#include "bench/accept/rail_pairing.hpp"
#include "bench/accept/worker_json.hpp"
#include "harness/netprobe/probe_schedule.hpp"
#include "results/analysis/networks.hpp"
#include "results/common/ranges.hpp"
#include "results/common/text.hpp"
#include "results/model/report_json.hpp"

namespace ncclbench::accept {

std::string failure_on(const ProbeResult& path) {
  if (!path.reachable)
    return fmt::format("{} cannot reach {} over {} ({})", path.from, path.to, path.interface, path.failure);
  return path.passing_mtu ? fmt::format("full-size packets are lost on {}", path.interface) : "";
}

TestRunner::TestRunner(runtime::Context& context, const Report& facts, std::uint64_t bytes)
    : context_(context), report_index_(facts), needed_(report_index_), bytes_(bytes) {}

std::vector<int> TestRunner::processes_on(const std::vector<std::string>& hosts) const {
  std::vector<int> indexes;
  for (const std::string& host : hosts) {
    for (const Process* process : report_index_.processes_on(host)) indexes.push_back(process->index);
  }
  return indexes;
}

TestRunner::ScheduledTest TestRunner::schedule_test(std::vector<std::string> hosts,
                                                    std::vector<int> processes) const {
  const int ranks = static_cast<int>(processes.size());
  return {
      {.hosts = std::move(hosts), .collective = std::string(name(Collective::all_reduce)), .ranks = ranks},
      {.processes = sorted_unique(std::move(processes)), .bytes = bytes_}};
}

std::vector<GroupTest> TestRunner::test_each_alone(const std::vector<std::string>& hosts) {
  std::vector<ScheduledTest> schedule;
  schedule.reserve(hosts.size());
  for (const std::string& host : hosts) schedule.push_back(schedule_test({host}, processes_on({host})));
  return run(schedule);
}

GroupTest TestRunner::test_together(const std::vector<std::string>& hosts) {
  ScheduledTest scheduled = schedule_test(hosts, processes_on(hosts));
  scheduled.order.is_subgroup = hosts.size() == 1 && report_index_.spans_hosts();
  return run({scheduled}).at(0);
}

std::vector<GroupTest> TestRunner::test_pairs(const PairRound& pairs) {
  std::vector<GroupTest> tests = probe_pairs(pairs);
  std::set<std::string> cut_off;
  for (const GroupTest& test : tests) {
    if (!test.failure.empty()) cut_off.insert(test.hosts.front());
  }

  std::map<std::size_t, std::vector<ScheduledTest>> batches;
  for (const auto& [from, to] : pairs) {
    if (cut_off.contains(from)) continue;
    const std::vector<RailPair> matches = match_rails(report_index_, from, to);
    for (std::size_t rail = 0; rail < matches.size(); ++rail) {
      const RailPair& match = matches[rail];
      ScheduledTest scheduled = schedule_test({from, to}, {match.from.process, match.to.process});
      scheduled.test.rail = matches.size() > 1 ? std::to_string(rail) : "";
      scheduled.test.collective = name(pair_collective(context_.backend().choice.backend_kind));
      scheduled.order.over_network = true;
      scheduled.order.adapters = {{match.from.process, match.from.adapter},
                                  {match.to.process, match.to.adapter}};
      scheduled.turn = rail;
      batches[match.batch].push_back(std::move(scheduled));
    }
  }
  for (const auto& [batch, schedule] : batches) {
    for (GroupTest& test : run(schedule)) tests.push_back(std::move(test));
  }
  return tests;
}

/// A library spreads TCP over its interfaces as it likes, so where there are several, each gets a stream too.
std::vector<GroupTest> TestRunner::probe_pairs(const PairRound& pairs) {
  std::vector<GroupTest> own;
  const bootstrap::AddressBook* address_book = context_.address_book();
  context_.progress().enter(Phase::probing);
  context_.progress().allow(Seconds(5));
  for (const auto& [from, to] : pairs) {
    const int prober = netprobe::prober_of(report_index_, from);
    if (address_book == nullptr || prober != context_.world().self()) continue;
    std::vector<netprobe::Target> targets =
        netprobe::targets_between(report_index_, *report_index_.host(from), *report_index_.host(to));
    const std::set<std::string> selected =
        analysis::selected_interfaces(report_index_, *report_index_.host(to));
    std::erase_if(targets, [&](const netprobe::Target& target) {
      return !selected.contains(target.path.peer_interface);
    });
    std::vector<ProbeResult> paths = netprobe::probe_reach(*address_book, targets);
    std::erase_if(paths, [&](const ProbeResult& path) {
      return !needed_.contains(path) ||
             (!path.reachable && analysis::is_named_for_containers(path.peer_interface));
    });

    const bool striped =
        paths.size() > 1 && analysis::expects_tcp(report_index_, *report_index_.processes_on(from).front());
    for (const ProbeResult& path : paths) {
      GroupTest test{.hosts = {from, to},
                     .adapters = {path.interface, path.peer_interface},
                     .collective = std::string(tcp_stream),
                     .failure = failure_on(path)};
      if (test.failure.empty() && !striped) continue;
      if (striped) test.rail = path.network;
      if (test.failure.empty())
        test.busbw_GBps = analysis::best_rate(netprobe::probe_rate(
                              *address_book, {netprobe::prober_of(report_index_, to), path}, Seconds(0.12))) /
                          8;
      own.push_back(std::move(test));
    }
  }
  return bootstrap::all_gather_v(context_.world(), std::move(own));
}

std::vector<GroupTest> TestRunner::run(const std::vector<ScheduledTest>& schedule) {
  const bootstrap::BootstrapGroup& world = context_.world();
  const ScheduledTest* own = nullptr;
  std::size_t turns = 0;
  for (const ScheduledTest& scheduled : schedule) {
    turns = std::max(turns, scheduled.turn + 1);
    if (has(scheduled.order.processes, world.self())) own = &scheduled;
  }
  context_.progress().enter(Phase::measuring);
  // A child's own timeout must come first.
  if (context_.backend().choice.backend_kind == backend::BackendKind::nccl)
    context_.progress().allow(context_.timeout() + Seconds(10));

  std::vector<GroupTest> concluded;
  const std::unique_ptr<GroupRun> group = own != nullptr ? start_group(context_, own->order) : nullptr;
  for (std::size_t turn = 0; turn < turns; ++turn) {
    bootstrap::barrier(world);
    context_.progress().step();
    if (own == nullptr || own->turn != turn) continue;
    const bootstrap::BootstrapGroup bootstrap_group = world.subgroup(own->order.processes);
    GroupOutcome outcome = group->measure();
    last_rows_ = outcome.rows;
    if (!bootstrap_group.is_root()) outcome.rows.clear();
    const std::vector<GroupOutcome> outcomes = bootstrap::all_gather(bootstrap_group, std::move(outcome));
    if (bootstrap_group.is_root()) concluded.push_back(conclude(*own, outcomes));
  }
  return bootstrap::all_gather_v(world, std::move(concluded));
}

GroupTest TestRunner::conclude(const ScheduledTest& scheduled,
                               const std::vector<GroupOutcome>& outcomes) const {
  GroupTest test = scheduled.test;
  test.bytes = scheduled.order.bytes;
  const auto host_of = [&](std::size_t place) {
    return report_index_.report.processes.at(static_cast<std::size_t>(scheduled.order.processes[place])).host;
  };
  std::map<std::string, std::string> adapters;
  std::map<std::pair<bool, std::string>, std::vector<std::string>> failures;  // a crash sorts last
  for (std::size_t place = 0; place < outcomes.size(); ++place) {
    const GroupOutcome& outcome = outcomes[place];
    const auto pinned = scheduled.order.adapters.find(scheduled.order.processes[place]);
    adapters[host_of(place)] = outcome.adapter;
    // A plug-in's own name for a device, such as "Libfabric/0", says less than the name that was pinned.
    if ((outcome.adapter.empty() || contains(outcome.adapter, "/")) &&
        pinned != scheduled.order.adapters.end() && !pinned->second.empty())
      adapters[host_of(place)] = pinned->second;
    const bool fell_back = pinned != scheduled.order.adapters.end() && !pinned->second.empty() &&
                           report_index_.report.buffers == "cuda" &&
                           find_interface(*report_index_.host(host_of(place)), outcome.adapter) != nullptr;
    if (fell_back && outcome.failure.empty()) {
      const std::string failure =
          fmt::format("NCCL used TCP on {}, and not {}", outcome.adapter, pinned->second);
      failures[{false, failure}].push_back(host_of(place));
    }
    if (!outcome.failure.empty()) failures[{outcome.crashed, outcome.failure}].push_back(host_of(place));
  }
  for (const std::string& host : scheduled.order.over_network ? test.hosts : std::vector<std::string>()) {
    const std::set<std::string> selected =
        analysis::selected_interfaces(report_index_, *report_index_.host(host));
    const bool only_one = selected.size() == 1 &&
                          analysis::expects_tcp(report_index_, *report_index_.processes_on(host).front());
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

}  // namespace ncclbench::accept
