#pragma once

#include <string>
#include <utility>
#include <vector>

#include "bench/accept/group_run.hpp"
#include "bench/accept/tester.hpp"
#include "harness/monitor/health_watch.hpp"
#include "harness/netprobe/path_probe.hpp"
#include "results/analysis/usage.hpp"

namespace ncclbench::accept {

/// One process's part in a round of tests.
struct TestTask {
  netprobe::ProbeTask probes;
  std::string members;    // of its group, as `format_numbers` writes them; empty where it takes no part
  GroupRequest group;     // without those
  std::size_t turn = 0;   // in which it measures
  std::size_t turns = 0;  // 0 in a round of probes
};

struct TestResult {
  int process = 0;
  std::vector<ProbeResult> paths;
  GroupOutcome outcome;
  double start_s = 0;
  double end_s = 0;
  std::vector<CounterRise> rises;
};

/// One process's part in an acceptance test. All have one clock, and watch their own hardware.
struct Participant {
  /// Every process must make one at the same point.
  explicit Participant(runtime::Context& job);

  double now_s() const { return Seconds(Clock::now() - origin).count(); }

  runtime::Context& context;
  Clock::time_point origin;
  std::optional<monitor::HealthWatch> watch;
};

/// What a process that is no deputy does in an acceptance test: the tasks that it is given, until the
/// deputies call `TestRunner::finish`.
void serve_tests(Participant& participant);

/// Has the job's processes make the tests. Every deputy calls each method, and gets all the results.
class TestRunner final : public Tester {
 public:
  /// `facts` has the job's hosts and processes, and must outlive it.
  TestRunner(Participant& participant, const Report& facts, std::uint64_t bytes);

  std::vector<GroupTest> test_each_alone(const std::vector<std::string>& hosts) override;

  /// Probes each pair first. One rank of each host then takes part, so that only the network is measured. On
  /// GPUs every rank has a turn, each pinned to the rail that is nearest to it.
  std::vector<GroupTest> test_pairs(const PairRound& pairs, PairLoad load) override;

  GroupTest test_together(const std::vector<std::string>& hosts) override;

  std::vector<CounterRise> take_rises() override { return std::exchange(rises_, {}); }

  bool runs_collectives() const override {
    return context_.backend().choice.backend_kind != backend::BackendKind::none;
  }

  void finish();

  /// Of the latest test of hosts together.
  const std::vector<Row>& last_rows() const { return last_rows_; }

 private:
  struct ScheduledTest {
    GroupTest test;
    GroupRequest order;
    std::size_t turn = 0;
  };

  ScheduledTest schedule_test(std::vector<std::string> hosts, std::vector<int> processes) const;
  std::vector<int> processes_on(const std::vector<std::string>& hosts) const;
  std::vector<ProbeResult> run_probes(const std::vector<netprobe::Target>& targets, Seconds rate_time);
  std::vector<ProbeResult> probe_reach_twice(std::vector<netprobe::Target> targets);
  std::vector<GroupTest> probe_pairs(const PairRound& pairs, bool measures_streams);
  std::vector<TestResult> run_round(std::vector<TestTask> tasks);
  std::vector<GroupTest> run(const std::vector<ScheduledTest>& schedule);
  GroupTest conclude(const ScheduledTest& scheduled, const std::vector<GroupOutcome>& outcomes) const;

  Participant& participant_;
  runtime::Context& context_ = participant_.context;
  const analysis::ReportIndex report_index_;
  const analysis::NeededPaths needed_;
  const std::uint64_t bytes_;
  std::vector<Row> last_rows_;
  std::vector<CounterRise> rises_;
  std::pair<double, double> last_span_s_;  // of the latest round
};

/// The failure of a pair that this path is between, or an empty string.
std::string failure_on(const ProbeResult& path);

}  // namespace ncclbench::accept
