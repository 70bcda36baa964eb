#include "harness/monitor/report_outputs.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "results/common/messages.hpp"
#include "results/common/parallel.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/rule_registry.hpp"
#include "results/model/finding_ids.hpp"
#include "results/readers/json_documents.hpp"
#include "results/reporters/findings_text.hpp"
#include "results/reporters/json.hpp"
#include "results/reporters/run_table.hpp"

namespace ncclbench::monitor {
namespace {

constexpr Seconds time_until_blocked{3};
constexpr Seconds time_for_last_try{1};

/// Waits, for a second at most, until what was written to a pipe has been read.
void await_reader_of(int descriptor) {
  struct stat kind {};
  if (::fstat(descriptor, &kind) != 0 || !S_ISFIFO(kind.st_mode)) return;
  const auto deadline = Clock::now() + std::chrono::seconds(1);
  for (int unread = 0; ::ioctl(descriptor, FIONREAD, &unread) == 0 && unread > 0 && Clock::now() < deadline;)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

/// After a signal or a death, a launcher may kill the process within half a second.
bool is_hurried(const Report& report) {
  return report.ending == Ending::signal || report.ending == Ending::peer_lost;
}

Seconds time_to_spare(const Report& report) { return Seconds(is_hurried(report) ? 0.2 : 1); }

/// While mpiexec ends a job it reads no output, so the rows of a fast run fill its pipe.
bool is_screen_full() {
  const std::optional<PendingWrite> write = pending_write_of_main_thread();
  return write && write->path == "-" && Clock::now() - write->start > Seconds(0.1);
}

std::string describe_failures(std::vector<Event> failures) {
  return reporters::render_findings(diagnose::diagnose({.events = std::move(failures)}),
                                    reporters::color_for(stderr));
}

}  // namespace

Event event_of(const WriteError& error) {
  return {.kind = ids::run_write_failed, .text = error.what(), .details = {{"path", error.path}}};
}

Event event_of(const PendingWrite& blocked) {
  return {.kind = ids::run_write_failed,
          .text = fmt::format("writing {} has been blocked for {:.0f} s", name_of_target(blocked.path),
                              Seconds(Clock::now() - blocked.start).count()),
          .details = {{"path", blocked.path}, {"blocked", "1"}}};
}

/// One thread at a time uses it.
struct ReportOutputs::JsonFile {
  bool concluded_elsewhere(const std::string& run_id) const {
    const Settings saved = readers::leading_json_fields(read_file(path).value_or(""));
    return value_of(saved, "run_id") == run_id && value_of(saved, "status") != name(Status::running);
  }

  bool save_progress(const std::string& run_id, const std::string& text) const {
    if (has_verdict || is_stream(path)) return true;
    return write_file(path, text, {run_id, [&] { return !concluded_elsewhere(run_id); }});
  }

  bool save_verdict(const Report& report, bool is_final) {
    if (path.empty() || (!is_final && is_stream(path))) return true;
    const auto wanted = [&] { return has_verdict || !concluded_elsewhere(report.run_id); };
    const std::string name = fmt::format("{}-{:x}", report.run_id, start.time_since_epoch().count());
    if (!write_file(path, reporters::render_json(report), {name, wanted})) return false;
    has_verdict = true;
    // A first process that was stopped in the middle of `save_progress` will wake when the launcher ends the
    // job.
    discard_draft(path, report.run_id);
    return true;
  }

  bool written_since_start() const {
    std::error_code missing;
    const auto written = std::filesystem::last_write_time(path, missing);
    return !missing && std::chrono::file_clock::to_sys(written) >= start;
  }

  const std::string path;
  const std::chrono::system_clock::time_point start = std::chrono::system_clock::now();
  bool has_verdict = false;
};

ReportOutputs::ReportOutputs(std::string json_path, std::vector<ResultFile> other_files, ShowReport show)
    : file_(new JsonFile{std::move(json_path)}),
      other_files_(std::move(other_files)),
      show_(std::move(show)) {}

bool ReportOutputs::Write::ends_within(Seconds limit) const {
  return !result.valid() || is_ready(result, limit - (Clock::now() - pending.start));
}

bool ReportOutputs::Write::finds_final_report(Seconds limit) const {
  try {
    return ends_within(limit) && !result.get();
  } catch (const WriteError&) {
    return false;
  }
}

/// The work runs after all earlier work on the JSON file, so that an old report never replaces a newer one.
ReportOutputs::Write ReportOutputs::queue(std::function<bool(JsonFile&)> work) {
  const std::scoped_lock lock(mutex_);
  if (latest_.ends_within(Seconds(0))) latest_ = {{file_->path, Clock::now()}};
  latest_.result = start_detached([earlier = latest_.result, file = file_, work = std::move(work)] {
    if (earlier.valid()) earlier.wait();
    return work(*file);
  });
  return latest_;
}

/// Why the write has not succeeded within `limit` of its start, or `at_least` from now.
std::optional<Event> ReportOutputs::await(const Write& write, Seconds limit, Seconds at_least) {
  write.result.wait_for(at_least);
  if (limit > 2 * time_until_blocked && !write.ends_within(time_until_blocked) &&
      Clock::now() - write.pending.start < limit)
    try_to_print_message(
        fmt::format("{}, and may take up to {:.0f} s", event_of(write.pending).text, limit.count()));
  if (!write.ends_within(limit)) {
    has_abandoned_write_ = true;
    return event_of(write.pending);
  }
  try {
    write.result.get();
  } catch (const WriteError& error) {
    return event_of(error);
  }
  return std::nullopt;
}

void ReportOutputs::warn_once(const Event& failure) {
  if (!std::exchange(has_warned_, true))
    print_message(failure.text + "; the run goes on, and tries again later");
}

void ReportOutputs::save_progress(const std::function<Report()>& snapshot) {
  while (is_concluding_) ::pause();  // the watchdog is ending the process, and no row may follow its verdict
  if (file_->path.empty() && other_files_.empty()) {
    if (const std::optional<WriteError> lost = lost_standard_output()) throw WriteError(*lost);
  }
  const auto start = Clock::now();
  if (file_->path.empty() || is_standard_output(file_->path) || start < next_save_) return;
  if (!latest_progress_.ends_within(Seconds(0))) {
    if (start - latest_progress_.pending.start > time_until_blocked)
      warn_once(event_of(latest_progress_.pending));
    return;
  }
  Report report = snapshot();
  report.summary = summarize(report.results);
  latest_progress_ = queue([run_id = report.run_id, text = reporters::render_json(report)](JsonFile& file) {
    return file.save_progress(run_id, text);
  });
  // It waits, since a write beside the next row would disturb its times.
  if (latest_progress_.ends_within(Seconds(0.4))) {
    if (const std::optional<Event> failure = await(latest_progress_, Seconds(0), Seconds(0)))
      warn_once(*failure);
  }
  const auto took = Clock::now() - start;
  if (took > std::chrono::milliseconds(20)) next_save_ = Clock::now() + 10 * took;
}

ReportOutputs::Write ReportOutputs::save_verdict(const std::shared_ptr<const Report>& report, bool is_final) {
  return queue([report, is_final](JsonFile& file) { return file.save_verdict(*report, is_final); });
}

bool ReportOutputs::save_provisional(Report report) {
  const Seconds wait = time_to_spare(report);
  return !save_verdict(std::make_shared<const Report>(std::move(report)), false).finds_final_report(wait);
}

bool ReportOutputs::conclude(Report verdict, Seconds patience) {
  is_concluding_ = true;
  const auto shared = std::make_shared<const Report>(std::move(verdict));
  const Report& report = *shared;
  // Open MPI 5 moves half a line of standard output to standard error, if it reads that meanwhile.
  const bool is_text_first = is_standard_output(file_->path);
  std::vector<Write> writes;
  if (!is_text_first) {
    // Only the file can tell whether another process has reported, so it gets a moment's start.
    if (writes.emplace_back(save_verdict(shared, true)).finds_final_report(time_to_spare(report)))
      return true;
  }

  std::vector<Event> failures;
  const auto start_writing = [&](const ResultFile& file) {
    return Write{{file.path, Clock::now()}, start_detached([write = file.write, shared] {
                   write(*shared);
                   return true;
                 })};
  };
  const bool skips_screen = is_hurried(report) && is_screen_full();
  const Seconds time_to_show = skips_screen ? Seconds(0.02) : report.ending ? time_until_blocked : patience;
  std::optional<Event> unshown = await(start_writing({"-", show_}), time_to_show, Seconds(0));
  if (const std::optional<WriteError> lost = lost_standard_output()) unshown = event_of(*lost);
  if (unshown) {
    try_to_print(reporters::render_closing(report, reporters::color_for(stderr)));
    if (!skips_screen && std::ranges::count(report.findings, ids::run_write_failed, &Finding::id) == 0)
      failures.push_back(*unshown);
  }

  if (is_text_first) {
    await_reader_of(STDERR_FILENO);
    writes.push_back(save_verdict(shared, true));
  }
  for (const ResultFile& file : other_files_) writes.push_back(start_writing(file));
  bool is_written = !unshown || !file_->path.empty() || !other_files_.empty();
  for (const Write& write : writes) {
    const std::optional<Event> failure = await(write, patience, time_for_last_try);
    if (failure) failures.push_back(*failure);
    is_written = is_written && !failure;
  }
  if (is_written && !failures.empty()) {
    try_to_print_message(failures.front().text + ", so the table is only in the report");
  } else if (!failures.empty()) {
    try_to_print("\n" + describe_failures(std::move(failures)));
  }
  return is_written;
}

bool ReportOutputs::written_since_start() {
  const Write look = queue([](JsonFile& file) { return file.written_since_start(); });
  return look.ends_within(time_for_last_try) && look.result.get();
}

}  // namespace ncclbench::monitor
