// The part of LogReader that draws on how a log ends.

#include <fmt/format.h>

#include "results/common/text.hpp"
#include "results/logs/log_reader.hpp"
#include "results/model/event_kinds.hpp"

namespace ncclbench::logs {

void LogReader::end_file() {
  if (const std::optional<std::uint64_t> banner = runs_.unfinished()) {
    const std::string text = fmt::format("the log ends here, and the benchmark of line {} has not", *banner);
    note(logged::cut_off, Weight::fatal, {.text = text, .number = last_number_});
  }
  if (const std::optional<BenchmarkRuns::Row> row = runs_.last_row()) {
    const std::string text = fmt::format("the last result is for {} bytes", row->bytes);
    note(logged::last_row, Weight::neutral, {.text = text, .number = row->line});
    noted_.back().details["bytes"] = std::to_string(row->bytes);
  }
  constexpr std::uint64_t closing_lines = 3;
  if (last_nccl_number_ > 0 && last_nccl_number_ + closing_lines >= last_number_) {
    stopped_starting_ = {.kind = logged::cut_off,
                         .text = quotable(last_nccl_line_),
                         .file = file_,
                         .line = last_nccl_number_,
                         .weight = Weight::fatal};
  }
}

/// The failures that show in what a log lacks.
void LogReader::add_ending(Report& report) const {
  std::vector<Event>& events = report.events;
  if (stopped_starting_ && milestones_.connected == 0) events.push_back(*stopped_starting_);
  const auto count = [&](const auto& test) {
    return static_cast<std::uint64_t>(std::count_if(events.begin(), events.end(), test));
  };
  if (lines_of_job_ <= 0 && printed_.findings.empty())
    events.push_back(
        {.kind = logged::silence, .text = "the log has no line from any rank", .weight = Weight::fatal});

  const auto is_fatal = [](const Event& event) { return event.weight == Weight::fatal; };
  // A doubtful line that is pasted alone was pasted for a reason.
  constexpr std::int64_t longest_paste = 8;
  const auto doubtful = std::find_if(events.begin(), events.end(),
                                     [](const Event& event) { return event.weight == Weight::suspect; });
  if (doubtful != events.end() && lines_of_job_ <= longest_paste && milestones_.started == 0 &&
      count(is_fatal) == 0)
    events.push_back({.kind = logged::cut_off,
                      .text = doubtful->text,
                      .file = doubtful->file,
                      .line = doubtful->line,
                      .weight = Weight::fatal});
  if (!known_failure_.empty() && count(is_fatal) == 0)
    events.push_back({.kind = logged::exit, .text = known_failure_, .weight = Weight::fatal});
  const std::uint64_t open_ends = count(
      [](const Event& event) { return event.kind == logged::cut_off || event.kind == logged::silence; });
  report.status = count(is_fatal) > open_ends ? Status::failed
                  : open_ends > 0             ? Status::incomplete
                                              : Status::ok;
}

Report LogReader::finish() {
  Report report{.kind = "explain", .tool = "ncclbench", .tool_version = NCCLBENCH_VERSION};
  if (launcher_) report.launcher = signatures()[static_cast<std::size_t>(*launcher_)].kind;
  report.events = matched_.settle(placements_, milestones_);
  report.events.insert(report.events.end(), noted_.begin(), noted_.end());
  for (Event& event : ras_.events()) report.events.push_back(std::move(event));
  add_ending(report);
  nccl_.add_to_report(report, placements_);
  report.findings = std::move(printed_.findings);
  if (report.status == Status::ok && milestones_.progress + milestones_.finished == 0 &&
      report.findings.empty() && !destroyed_communicator_ && !ras_.any())
    report.notes.push_back(
        fmt::format("{} with no sign of work done: if the job hangs, run ncclbench doctor under its launcher",
                    count_of(lines_, "line")));
  if (report.status == Status::ok && ras_.any())
    report.notes.emplace_back(
        "RAS counts the calls that were launched: it cannot show a hang with every rank inside one call, or "
        "a wrong size");
  return report;
}

}  // namespace ncclbench::logs
