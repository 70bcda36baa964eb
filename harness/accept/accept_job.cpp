#include "harness/accept/accept_job.hpp"

#include <bit>

#include "harness/accept/tester.hpp"
#include "harness/control/exchange_json.hpp"
#include "results/accept/saved_runs.hpp"
#include "results/diagnose/catalogue.hpp"
#include "results/diagnose/networks.hpp"
#include "results/diagnose/predict/nccl_algorithms.hpp"
#include "results/model/report_json.hpp"
#include "results/support/text.hpp"

namespace ncclbench {
namespace {

/// Large enough to fill the network, and small enough for a round to take a second.
std::uint64_t suitable_size(const Report& facts, Memory memory) {
  const std::uint64_t largest = memory == Memory::cuda ? GiB : 32 * MiB;
  if (!facts.baseline.empty()) return std::min(facts.baseline.front().bytes.value_or(largest), largest);
  const NeededPaths needed((Cluster(facts)));
  const std::map<std::string, double> usual = usual_rates(facts.paths);
  double Gbps = 0;
  for (const Path& path : facts.paths) {
    if (!needed.contains(path) || !usual.contains(path.network)) continue;
    Gbps = Gbps > 0 ? std::min(Gbps, usual.at(path.network)) : usual.at(path.network);
  }
  constexpr double call_s = 0.06;
  return Gbps > 0
             ? std::clamp(std::bit_floor(static_cast<std::uint64_t>(Gbps * 1e9 / 8 * call_s)), MiB, largest)
             : largest;
}

void require_room(const Job& job, const Process& self, std::uint64_t bytes) {
  const bool on_host = job.backend().choice.memory == Memory::host;
  if (!on_host && self.gpus.empty()) return;
  const std::uint64_t room =
      on_host ? job.backend().free_memory() / static_cast<std::uint64_t>(job.placement().sharing_machine) / 4
              : self.gpus[0].memory_bytes.value_or(0) / 3;
  if (bytes > room) {
    throw InputError(fmt::format("too little memory for a size of {}: each rank has room for {}. Lower -e",
                                 format_size(bytes), format_size(room)));
  }
}

/// What the doctor holds against hosts, and the pairs that its probes could not connect.
std::vector<GroupTest> failed_checks(const Report& facts) {
  std::vector<GroupTest> tests;
  for (const Finding& finding : diagnose(facts)) {
    // One dead path names both its ends, so paths are judged with the other pair tests.
    if (finding.severity != Severity::error || finding.id == "net.unreachable" || finding.id == "net.mtu")
      continue;
    for (const std::string& host : finding.hosts)
      tests.push_back({.hosts = {host}, .failure = finding.id + ": " + finding.summary});
  }
  const NeededPaths needed((Cluster(facts)));
  for (const Path& path : facts.paths) {
    if (obstacle_on(path).empty() || !needed.contains(path) || is_named_for_containers(path.peer_interface))
      continue;
    tests.push_back({.hosts = {path.from, path.to},
                     .adapters = {path.interface, path.peer_interface},
                     .collective = std::string(tcp_stream),
                     .failure = obstacle_on(path)});
  }
  return tests;
}

void note_replaced_settings(Job& job) {
  if (job.backend().choice.mover != Mover::nccl) return;
  job.record().update([](Report& report) {
    const Settings& settings = report.processes.front().settings;
    if (!nccl_algo_allows_ring_or_tree(value_of(settings, "NCCL_ALGO")))
      report.notes.emplace_back("single hosts and pairs were tested with NCCL_ALGO=Ring,Tree,NVLS");
    for (const char* variable : whole_job_settings) {
      if (std::getenv(variable) != nullptr)
        report.notes.push_back(fmt::format("single hosts and pairs were tested without {}", variable));
    }
  });
}

/// The stages. Every process has the same tests, and so takes the same decisions.
class Acceptance {
 public:
  Acceptance(Job& job, Report facts, std::uint64_t bytes, const AcceptDisplay& display)
      : job_(job), facts_(std::move(facts)), tester_(job, facts_, bytes), display_(display) {
    keep(
        AcceptStage::checks, "checks",
        broadcast(job.everyone(), job.everyone().leads() ? failed_checks(facts_) : std::vector<GroupTest>()));
  }

  void run_cycle(int cycle, std::optional<int> round_limit) {
    cycle_ = cycle;
    prefix_ = cycle > 0 ? fmt::format("cycle {}, ", cycle + 1) : "";
    keep(AcceptStage::host, "each host alone", tester_.test_each_alone(usable_hosts()));
    if (const std::vector<std::string> slow = slow_alone(); !slow.empty())
      keep(AcceptStage::recheck, "slow hosts again", tester_.test_each_alone(slow));

    test_rounds(AcceptStage::pair, "pairs", round_robin(usable_hosts(), round_limit, cycle));
    for (int pass = 0; pass < 2; ++pass)
      test_rounds(AcceptStage::recheck, "suspects",
                  recheck_rounds(Judgement(Cluster(facts_)), usable_hosts()));

    const std::vector<std::string> passed = Judgement(Cluster(facts_)).hosts_with(HostResult::pass);
    if (passed.empty()) return;
    keep(AcceptStage::together, count_of(passed.size(), "host") + " together",
         {tester_.test_together(passed)});
    const std::vector<Row> rows =
        concatenate(job_.everyone(), job_.everyone().self() == first_process_of(passed) ? tester_.last_rows()
                                                                                        : std::vector<Row>());
    job_.record().update([&](Report& report) { report.results = rows; });
  }

  /// So that a long burn-in does not grow without end.
  void forget_good_tests() {
    const Yardstick yardstick(facts_);
    const auto key_of = [](const GroupTest& test) {
      return std::pair(test.cycle, sorted_unique(test.hosts));
    };
    for (std::vector<GroupTest>* tests : {&facts_.pairs, &facts_.groups}) {
      std::set<std::pair<int, std::vector<std::string>>> troubled;
      for (const GroupTest& test : *tests) {
        if (!yardstick.shortfall(test).empty()) troubled.insert(key_of(test));
      }
      std::erase_if(*tests, [&](const GroupTest& test) {
        return test.cycle > 0 && test.cycle < cycle_ && !troubled.contains(key_of(test));
      });
    }
  }

 private:
  int first_process_of(const std::vector<std::string>& hosts) const {
    const std::set<std::string> wanted(hosts.begin(), hosts.end());
    return std::find_if(facts_.processes.begin(), facts_.processes.end(),
                        [&](const Process& process) { return wanted.contains(process.host); })
        ->index;
  }

  std::vector<std::string> usable_hosts() const {
    std::set<std::string> sick = hopeless_hosts(facts_.pairs);
    for (const GroupTest& test : facts_.groups) {
      if (test.hosts.size() == 1 && !test.failure.empty()) sick.insert(test.hosts[0]);
    }
    std::vector<std::string> hosts;
    for (const Host& host : facts_.hosts) {
      if (!sick.contains(host.name)) hosts.push_back(host.name);
    }
    return hosts;
  }

  std::vector<std::string> slow_alone() const {
    const Yardstick yardstick(facts_);
    std::vector<std::string> hosts;
    for (const GroupTest& test : facts_.groups) {
      if (test.cycle == cycle_ && test.hosts.size() == 1 && test.failure.empty() &&
          !yardstick.shortfall(test).empty())
        hosts.push_back(test.hosts[0]);
    }
    return hosts;
  }

  void test_rounds(AcceptStage stage, std::string_view title, std::vector<PairRound> rounds) {
    for (std::size_t index = 0; index < rounds.size(); ++index) {
      const std::set<std::string> hopeless = hopeless_hosts(facts_.pairs);
      std::erase_if(rounds[index], [&](const HostPair& pair) {
        return hopeless.contains(pair.from) || hopeless.contains(pair.to);
      });
      keep(stage, fmt::format("{}, round {} of {}", title, index + 1, rounds.size()),
           tester_.test_pairs(rounds[index]));
    }
  }

  void keep(AcceptStage stage, const std::string& step, std::vector<GroupTest> tests) {
    for (GroupTest& test : tests) {
      test.stage = stage;
      test.cycle = cycle_;
      (test.hosts.size() == 2 && stage != AcceptStage::together ? facts_.pairs : facts_.groups)
          .push_back(test);
    }
    job_.record().update([&](Report& report) {
      std::tie(report.pairs, report.groups) = std::tie(facts_.pairs, facts_.groups);
    });
    if (!job_.everyone().leads()) return;
    display_.tests(prefix_ + step, tests);
    job_.record().save_progress();
  }

  Job& job_;
  Report facts_;
  Tester tester_;
  const AcceptDisplay& display_;
  int cycle_ = 0;
  std::string prefix_;
};

}  // namespace

void run_acceptance(Job& job, const AcceptPlan& plan, const AcceptDisplay& display) {
  const Team& everyone = job.everyone();
  const std::vector<GroupTest> baseline =
      broadcast(everyone, everyone.leads() ? plan.baseline : std::vector<GroupTest>());
  job.record().update([&](Report& report) { report.baseline = baseline; });
  Report facts = job.record().copy();
  job.agree([&] {
    const std::string collective(name(Collective::all_reduce));
    const std::string of_pairs(name(pair_collective(job.backend().choice.mover)));
    require_comparable_baseline(facts, {{.hosts = {"", ""}, .collective = of_pairs, .ranks = 2},
                                        {.hosts = std::vector<std::string>(facts.hosts.size()),
                                         .collective = collective,
                                         .ranks = facts.rank_count}});
    if (plan.bytes) require_room(job, facts.processes.at(everyone.place()), *plan.bytes);
  });
  if (everyone.leads()) display.start(facts);

  const bool over_tcp = expects_tcp(Cluster(facts), facts.processes.front());
  job.probe_networks(over_tcp ? Survey::reach_and_rates : Survey::reach);
  facts = job.record().copy();
  const std::uint64_t bytes = plan.bytes.value_or(suitable_size(facts, job.backend().choice.memory));
  Acceptance acceptance(job, std::move(facts), bytes, display);

  const auto start = Clock::now();
  int cycles = 0;
  do {
    acceptance.run_cycle(cycles++, plan.rounds);
    acceptance.forget_good_tests();
  } while (broadcast(everyone, Clock::now() - start < plan.duration));
  if (cycles > 1)
    job.record().update(
        [&](Report& report) { report.notes.push_back(fmt::format("the test ran {} times", cycles)); });
  note_replaced_settings(job);
  job.gather_observations();
}

}  // namespace ncclbench
