#pragma once

#include <functional>
#include <mutex>
#include <string>

#include "harness/monitor/rank_monitor.hpp"
#include "results/common/units.hpp"
#include "results/model/report.hpp"

namespace ncclbench::monitor {

/// Holds the report as far as the run has got, and writes its file. Each deputy's is complete, so that any of
/// them can write the report if the first process is lost. Another process's has only its own facts. The
/// measuring thread changes it through the operations below, and the watchdog takes snapshots of it at any
/// time.
class ReportStore {
 public:
  /// An empty path writes nothing.
  ReportStore(Report report, std::string path) : report_(std::move(report)), path_(std::move(path)) {}

  Report snapshot() const;
  std::vector<GpuHealth> gpu_health_of(int process) const;

  void set_run_id(const std::string& run_id);
  void set_process_count(int processes, int ranks_each);

  /// What one process knows of itself before the others can be asked.
  void set_own_inventory(const Host& host, const Process& process);

  /// Takes the hosts, processes, ranks and events of `facts`.
  void set_inventory(Report facts);

  /// An empty value removes the option.
  void set_option(const std::string& key, const std::string& value);
  void set_rank_groups(const std::function<int(int process)>& group_of);
  void add_note(std::string text);
  void add_event(Event event);

  /// An endless run keeps its latest cycles, and every row with a wrong value.
  void add_rows(const std::vector<Row>& rows);
  void set_rows(std::vector<Row> rows);
  void set_paths(std::vector<ProbeResult> paths);
  void set_workload(Workload workload);
  void set_baseline(std::vector<GroupTest> baseline);
  void set_fabric(Fabric fabric);

  /// Takes the tests and the timeline of `progress`.
  void set_acceptance_tests(const Report& progress);

  /// Since the time that the report gives as its start.
  Seconds elapsed() const { return Clock::now() - start_; }

  /// Both lists have an entry for each process.
  void add_observations(const std::vector<Observation>& observations,
                        const std::vector<std::vector<GpuHealth>>& gpu_health);

  /// Writes the file with `status: running`, unless a long report would then spend its time on that.
  void save_progress();

  /// Sums up and diagnoses a report. One with an `ending` is incomplete.
  Report judged(Report report) const;

  enum class Verdict { provisional, last };

  /// False where another process has already written the final report of this run.
  bool save_verdict(const Report& report, Verdict verdict = Verdict::last);

  /// For when the processes have not yet agreed on the run's id.
  bool written_since_start() const;

  /// Saves the last verdict and shows it, even where saving throws. False as for `save_verdict`.
  bool conclude(const Report& report, const std::function<void(const Report&)>& show);

 private:
  bool concluded_elsewhere(const std::string& run_id) const;

  const Clock::time_point start_ = Clock::now();
  const std::chrono::system_clock::time_point wall_start_ = std::chrono::system_clock::now();
  mutable std::mutex report_mutex_;
  Report report_;

  std::mutex file_mutex_;
  const std::string path_;
  Clock::time_point next_save_;
  bool concluded_here_ = false;
};

}  // namespace ncclbench::monitor
