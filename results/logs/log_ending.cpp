// The part of LogReader that turns what it has read into a report.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <span>

#include "results/common/ranges.hpp"
#include "results/common/secrets.hpp"
#include "results/common/text.hpp"
#include "results/dumps/inspections.hpp"
#include "results/logs/job_ending.hpp"
#include "results/logs/log_reader.hpp"
#include "results/model/event_kinds.hpp"

namespace ncclbench::logs {
namespace {

/// The most ranks that any line gives for the job.
void add_rank_count(Report& report) {
  for (const Event& event : report.events) {
    if (event.kind != logged::world_size) continue;
    const std::optional<int> peers = parse_number<int>(value_of(event.details, "peers"));
    const std::optional<int> count = peers ? *peers + 1 : parse_number<int>(value_of(event.details, "count"));
    if (count > 0 && count <= most_ranks) report.rank_count = std::max(report.rank_count, count);
  }
}

}  // namespace

void LogReader::end_file() {
  if (const std::optional<std::uint64_t> banner = file_.runs.unfinished()) {
    const std::string text = fmt::format("the log ends here, and the benchmark of line {} has not", *banner);
    note(logged::cut_off, Weight::fatal, {.text = text, .number = file_.last_number});
    noted_.back().details["benchmark"] = std::to_string(*banner);
  }
  if (const std::optional<BenchmarkRuns::Row> row = file_.runs.last_row()) {
    const std::string text = fmt::format("the last result is for {} bytes", row->bytes);
    note(logged::last_row, Weight::neutral, {.text = text, .number = row->line});
    noted_.back().details["bytes"] = std::to_string(row->bytes);
  }
  constexpr std::uint64_t closing_lines = 3;
  if (file_.last_nccl_number > 0 && file_.last_nccl_number + closing_lines >= file_.last_number) {
    stopped_starting_ = {.kind = logged::cut_off,
                         .text = quotable(file_.last_nccl_line),
                         .file = file_.name,
                         .line = file_.last_nccl_number,
                         .weight = Weight::fatal};
  }
  tables_.end_file(noted_);
  if (file_.is_from_tool) tool_files_.push_back(file_.name);
  if (!file_.is_recognised && file_.lines > 0) unrecognised_files_.push_back(file_.name);
  recognised_any_ |= file_.is_recognised;
}

void LogReader::add_messages(Report& report) {
  JobEnding ending = find_ending(matched_.take(), timelines_);
  report.notes = std::move(ending.notes);
  for (Message& message : ending.messages) {
    const Role role = message.signature->role;
    const LineOrigin origin = placements_.completed(message.origin);
    Event& event = report.events.emplace_back(std::move(message.event));
    event.host = printable(origin.host);
    event.rank = origin.rank;
    for (auto& [key, value] : event.details) value = printable(without_secrets(value));
    if (is_secret_name(value_of(event.details, "name"))) event.details.erase("value");
    if (message.times > 1) event.details["times"] = std::to_string(message.times);
    if (!message.more_ranks.empty()) event.details["more_ranks"] = format_numbers(message.more_ranks);
    if (is_failure(role)) event.details["phase"] = timelines_.phase_at(message.first);
    if (role == Role::hint) event.details["finding"] = std::exchange(event.kind, logged::hint);
    if (role != Role::likely) continue;
    Event failure = event;
    failure.kind = logged::error;
    failure.weight = Weight::fatal;
    report.events.push_back(std::move(failure));
  }
}

/// The failures that show in what a log lacks.
void LogReader::add_ending(Report& report) const {
  std::vector<Event>& events = report.events;
  if (stopped_starting_ && timelines_.job().connected == 0) events.push_back(*stopped_starting_);
  const auto count = [&](const auto& test) {
    return static_cast<std::uint64_t>(std::count_if(events.begin(), events.end(), test));
  };
  if (lines_of_job_ <= 0 && printed_.findings.empty())
    events.push_back(
        {.kind = logged::silence, .text = "the log has no line from any rank", .weight = Weight::fatal});

  const auto is_fatal = [](const Event& event) { return event.weight == Weight::fatal; };
  // A doubtful line that is pasted alone, or a table of ports, was given for a reason.
  constexpr std::int64_t longest_paste = 8;
  const bool is_paste =
      lines_of_job_ <= longest_paste && tool_files_.empty() && timelines_.job().started == 0;
  if (count(is_fatal) == 0 && known_failure_.empty()) {
    for (Event& event : events) {
      if (event.weight == Weight::suspect &&
          (is_paste || (has(tool_files_, event.file) && !has_work_ && event.details.contains("adapter"))))
        event.weight = Weight::drag;
    }
  }
  if (!known_failure_.empty() &&
      count(is_fatal) == count([](const Event& event) { return event.kind == logged::cut_off; }))
    events.push_back({.kind = logged::exit, .text = known_failure_, .weight = Weight::fatal});
  const std::uint64_t open_ends = count(
      [](const Event& event) { return event.kind == logged::cut_off || event.kind == logged::silence; });
  report.status = count(is_fatal) > open_ends ? Status::failed
                  : open_ends > 0             ? Status::incomplete
                                              : Status::ok;
}

/// The logs add what dumps lack: the hosts, the job's size, and that ranks waited in vain.
void LogReader::add_job_state(Report& report) {
  if (!dumped_ && !ras_.any() && !stacks_.any()) return;
  JobState job;
  for (JobState part : {std::move(dumped_).value_or(JobState()), ras_.job_state(), stacks_.job_state()}) {
    for (RankState& rank : part.ranks) {
      if (!rank.rank && rank.pid) rank.rank = placements_.rank_of_process(rank.host, *rank.pid);
    }
    dumps::name_hosts(part, report);
    merge(job, std::move(part));
  }
  // A log may give the size of a smaller group, such as the last that Gloo connected.
  const auto is_within = [&](const RankState& rank) { return rank.rank < report.rank_count; };
  if (std::ranges::all_of(job.ranks, is_within)) job.size = std::max(job.size, report.rank_count);

  JobState from_logs;
  for (const Event& event : report.events) {
    if (event.kind == logged::timeout && event.weight == Weight::fatal) job.movement = Movement::still;
    if (event.kind != logged::waiting || report.status != Status::failed) continue;
    for (const int rank : parse_numbers(value_of(event.details, "ranks")))
      from_logs.ranks.push_back({.rank = rank, .timed_out = true});
  }
  merge(job, std::exchange(from_logs, {}));
  for (const Rank& rank : report.ranks) from_logs.ranks.push_back({.rank = rank.rank, .host = rank.host});
  merge(job, std::move(from_logs));
  report.rank_count = std::max(report.rank_count, job.size);
  report.job_state = std::move(job);
}

void LogReader::add_notes(Report& report) const {
  constexpr std::size_t most_named = 3;
  if (recognised_any_ || ras_.any())
    report.events.push_back({.kind = logged::recognised, .weight = Weight::neutral});
  if (const std::size_t count = unrecognised_files_.size();
      count > 0 && !ras_.any() && report.status != Status::failed)
    report.notes.push_back(
        fmt::format("{}{} not recognised: no line is from a job, a launcher or a tool that ncclbench knows",
                    fmt::join(std::span(unrecognised_files_).first(std::min(count, most_named)), ", "),
                    count > most_named ? fmt::format(" and {} more were", count - most_named)
                    : count > 1        ? " were"
                                       : " was"));
  for (const Event& event : report.events) {
    const std::string note = "the log also says: " + value_of(event.details, "advice");
    if (event.kind == logged::remark && report.notes.size() < most_named && !has(report.notes, note))
      report.notes.push_back(note);
  }
  if (report.status != Status::ok) return;
  if (timelines_.job().started > 0 && timelines_.job().progress + timelines_.job().finished == 0 &&
      report.findings.empty() && !destroyed_communicator_ && !report.job_state && tool_files_.empty())
    report.notes.push_back(
        fmt::format("{} with no sign of work done, so the log does not show whether the job ran to its end",
                    count_of(lines_, "line")));
}

void LogReader::note_blind_spots(Report& report) const {
  const auto ends_with_retired_call = [](const RankState& rank) {
    return !rank.calls.empty() && rank.calls.back().state == CallState::retired;
  };
  if (report.job_state && timelines_.job().started == 0 &&
      std::ranges::any_of(report.job_state->ranks, ends_with_retired_call))
    report.notes.emplace_back(
        "Gloo records a call that timed out like one that finished, so give the job's logs too");
  if (ras_.any())
    report.notes.emplace_back(
        "RAS counts the calls that were launched: it cannot show a hang with every rank inside one call, or "
        "a wrong size");
}

Report LogReader::finish() {
  Report report{.kind = "explain", .tool = "ncclbench", .tool_version = NCCLBENCH_VERSION};
  if (launcher_) report.launcher = signature_at(*launcher_).kind;
  report.rank_count = nccl_.place_ranks(placements_);
  placements_.check_tasks();
  add_messages(report);
  report.events.insert(report.events.end(), noted_.begin(), noted_.end());
  for (Event& event : timelines_.waiting_ranks(placements_)) report.events.push_back(std::move(event));
  add_ending(report);
  add_rank_count(report);
  nccl_.add_to_report(report, placements_);
  add_job_state(report);
  report.fabric = std::move(fabric_);
  report.findings = std::move(printed_.findings);
  add_notes(report);
  return report;
}

}  // namespace ncclbench::logs
