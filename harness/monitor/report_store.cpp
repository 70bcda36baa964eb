#include "harness/monitor/report_store.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <thread>

#include "results/common/files.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/outcome.hpp"
#include "results/readers/json_documents.hpp"
#include "results/reporters/json.hpp"

namespace ncclbench::monitor {
namespace {

/// Waits, for a second at most, until what was written to a pipe has been read.
void await_reader_of(int descriptor) {
  struct stat kind {};
  if (::fstat(descriptor, &kind) != 0 || !S_ISFIFO(kind.st_mode)) return;
  const auto deadline = Clock::now() + std::chrono::seconds(1);
  for (int unread = 0; ::ioctl(descriptor, FIONREAD, &unread) == 0 && unread > 0 && Clock::now() < deadline;)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace

void ReportStore::set_run_id(const std::string& run_id) {
  const std::scoped_lock lock(report_mutex_);
  report_.run_id = run_id;
}

void ReportStore::set_process_count(int processes, int ranks_each) {
  const std::scoped_lock lock(report_mutex_);
  reset_processes(report_, processes, ranks_each);
}

void ReportStore::set_own_inventory(const Host& host, const Process& process) {
  const std::scoped_lock lock(report_mutex_);
  report_.hosts = {host};
  report_.processes.at(static_cast<std::size_t>(process.index)) = process;
}

void ReportStore::set_inventory(Report facts) {
  const std::scoped_lock lock(report_mutex_);
  report_.hosts = std::move(facts.hosts);
  report_.processes = std::move(facts.processes);
  report_.ranks = std::move(facts.ranks);
  report_.events = std::move(facts.events);
}

void ReportStore::set_option(const std::string& key, const std::string& value) {
  const std::scoped_lock lock(report_mutex_);
  report_.options[key] = value;
  if (value.empty()) report_.options.erase(key);
}

void ReportStore::set_rank_groups(const std::function<int(int process)>& group_of) {
  const std::scoped_lock lock(report_mutex_);
  for (Rank& rank : report_.ranks) rank.group = group_of(*rank.process);
}

void ReportStore::add_note(std::string text) {
  const std::scoped_lock lock(report_mutex_);
  report_.notes.push_back(std::move(text));
}

void ReportStore::add_event(Event event) {
  const std::scoped_lock lock(report_mutex_);
  report_.events.push_back(std::move(event));
}

void ReportStore::add_rows(const std::vector<Row>& rows) {
  const std::scoped_lock lock(report_mutex_);
  constexpr std::size_t most_rows = 100'000;
  std::vector<Row>& kept = report_.results;
  kept.insert(kept.end(), rows.begin(), rows.end());
  if (kept.size() <= most_rows || kept.back().cycle == 0) return;
  const int oldest = std::max(kept[kept.size() / 2].cycle, 1);
  const auto dropped =
      std::erase_if(kept, [&](const Row& row) { return row.cycle < oldest && row.wrong.value_or(0) == 0; });
  if (dropped > 0) report_.notes.push_back(fmt::format("the rows before cycle {} were dropped", oldest));
}

void ReportStore::set_rows(std::vector<Row> rows) {
  const std::scoped_lock lock(report_mutex_);
  report_.results = std::move(rows);
}

void ReportStore::set_paths(std::vector<ProbeResult> paths) {
  const std::scoped_lock lock(report_mutex_);
  report_.paths = std::move(paths);
}

void ReportStore::set_workload(Workload workload) {
  const std::scoped_lock lock(report_mutex_);
  report_.workload = std::move(workload);
}

void ReportStore::set_baseline(std::vector<GroupTest> baseline) {
  const std::scoped_lock lock(report_mutex_);
  report_.baseline = std::move(baseline);
}

void ReportStore::set_fabric(Fabric fabric) {
  const std::scoped_lock lock(report_mutex_);
  report_.fabric = std::move(fabric);
}

void ReportStore::set_acceptance_tests(const Report& progress) {
  const std::scoped_lock lock(report_mutex_);
  report_.pairs = progress.pairs;
  report_.groups = progress.groups;
  report_.uplinks = progress.uplinks;
  report_.timeline = progress.timeline;
}

void ReportStore::add_observations(const std::vector<Observation>& observations,
                                   const std::vector<std::vector<GpuHealth>>& gpu_health) {
  const std::scoped_lock lock(report_mutex_);
  record_observations(report_, observations);
  for (std::size_t index = 0; index < gpu_health.size(); ++index)
    report_.processes.at(index).gpu_health = gpu_health[index];
}

std::vector<GpuHealth> ReportStore::gpu_health_of(int process) const {
  const std::scoped_lock lock(report_mutex_);
  return report_.processes.at(static_cast<std::size_t>(process)).gpu_health;
}

Report ReportStore::snapshot() const {
  const std::scoped_lock lock(report_mutex_);
  return report_;
}

void ReportStore::save_progress() {
  const std::scoped_lock lock(file_mutex_);
  const auto start = Clock::now();
  if (path_.empty() || concluded_here_ || start < next_save_ || is_stream(path_)) return;
  Report report = snapshot();
  report.summary = summarize(report.results);
  write_file(path_, reporters::render_json(report),
             {report.run_id, [&] { return !concluded_elsewhere(report.run_id); }});
  const auto took = Clock::now() - start;
  if (took > std::chrono::milliseconds(20)) next_save_ = Clock::now() + 10 * took;
}

Report ReportStore::judged(Report report) const {
  report.duration_s = elapsed().count();
  diagnose::finalize_report(report);
  return report;
}

bool ReportStore::save_verdict(const Report& report, Verdict verdict) {
  const std::scoped_lock lock(file_mutex_);
  if (path_.empty() || (verdict == Verdict::provisional && is_stream(path_))) return true;
  const auto wanted = [&] { return concluded_here_ || !concluded_elsewhere(report.run_id); };
  const std::string name = fmt::format("{}-{:x}", report.run_id, start_.time_since_epoch().count());
  const std::string text = reporters::render_json(report);
  if (!write_file(path_, text, {name, wanted})) return false;
  concluded_here_ = true;
  // A first process that was stopped in the middle of `save_progress` will wake when the launcher ends the
  // job.
  discard_draft(path_, report.run_id);
  return true;
}

bool ReportStore::conclude(const Report& report, const std::function<void(const Report&)>& show) {
  // Open MPI 5 moves half a line of standard output to standard error, if it reads that meanwhile.
  const bool text_first = is_stream(path_);
  if (text_first) {
    show(report);
    await_reader_of(STDERR_FILENO);
  }
  try {
    if (!save_verdict(report, Verdict::last)) return false;
  } catch (const InputError&) {
    if (!text_first) show(report);
    throw;
  }
  if (!text_first) show(report);
  return true;
}

bool ReportStore::concluded_elsewhere(const std::string& run_id) const {
  const Settings saved = readers::leading_json_fields(read_file(path_).value_or(""));
  return value_of(saved, "run_id") == run_id && value_of(saved, "status") != name(Status::running);
}

bool ReportStore::written_since_start() const {
  std::error_code missing;
  const auto written = std::filesystem::last_write_time(path_, missing);
  return !missing && std::chrono::file_clock::to_sys(written) >= wall_start_;
}

}  // namespace ncclbench::monitor
