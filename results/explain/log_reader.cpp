#include "results/explain/log_reader.hpp"

#include <fmt/format.h>

#include "results/explain/wrapped_lines.hpp"
#include "results/model/event_kinds.hpp"
#include "results/read/line_prefix.hpp"
#include "results/support/text.hpp"

namespace ncclbench {
namespace {

constexpr std::size_t longest_matched = 4096;
constexpr std::uint64_t longest_traceback = 30;

/// The text of a line of Docker's json-file driver.
std::string from_docker_json(std::string_view line, std::size_t start) {
  std::string text;
  for (std::size_t at = start; at < line.size() && line[at] != '"'; ++at) {
    if (line[at] != '\\' || ++at == line.size()) {
      text += line[std::min(at, line.size() - 1)];
    } else if (line[at] == 'u') {
      const std::string_view code = line.substr(at + 1, 4);
      text += code == "003c" ? '<' : code == "003e" ? '>' : code == "0026" ? '&' : ' ';
      at += code.size();
    } else if (line[at] != 'n' && line[at] != 'r') {
      text += line[at] == 't' ? ' ' : line[at];
    }
  }
  return text;
}

}  // namespace

void LogReader::read(TextSource& text) {
  file_ = printable(text.name());
  runs_ = {};
  last_number_ = last_nccl_number_ = excused_until_ = 0;
  transcript_.start_file(file_, milestones_);
  UnwrappedLines lines(text);
  constexpr std::string_view docker_json = R"({"log":")";
  while (std::optional<Line> line = lines.next()) {
    ++lines_;
    if (!line->text.starts_with(docker_json)) {
      read_line(*line);
      continue;
    }
    const std::string inner = from_docker_json(line->text, docker_json.size());
    const std::size_t length = prefix_length(inner);
    read_line({.text = std::string_view(inner).substr(length),
               .prefix = std::string_view(inner).substr(0, length),
               .number = line->number});
  }
  end_file();
}

void LogReader::read_line(const Line& line) {
  if (printed_.read(line.text) || trim(line.text).empty()) return;
  ++lines_of_job_;
  last_number_ = line.number;
  // Ray gives an address only for a worker on another host.
  if (contains(line.prefix, ", ip=") && !std::exchange(has_remote_worker_, true))
    note(logged::many_hosts, Weight::neutral, line);
  if (const std::optional<NcclLogLine> nccl = parse_nccl_line(line.text)) {
    nccl_.add(*nccl, line, file_, placements_);
    if (nccl->level == NcclLevel::info && milestones_.connected == 0) {
      last_nccl_number_ = line.number;
      last_nccl_line_ = line.text.substr(0, longest_matched);
    }
  }
  // A long line is many messages that lost their line ends, so it is matched in overlapping pieces.
  constexpr std::size_t overlap = 256;
  Line piece = line;
  for (std::size_t at = 0; at == 0 || at + overlap < line.text.size(); at += longest_matched - overlap) {
    piece.text = line.text.substr(at, longest_matched);
    match(piece);
  }
}

void LogReader::match(const Line& line) {
  match_signatures(line.text, places_);
  bool decided = false;
  for (const int place : places_) {
    const Role role = signatures()[static_cast<std::size_t>(place)].role;
    if (is_exclusive(role) && std::exchange(decided, true)) continue;
    switch (role) {
      case Role::harmless: break;
      case Role::excuse: excused_until_ = line.number + longest_traceback; break;
      case Role::preamble: --lines_of_job_; break;
      case Role::began:
      case Role::finished:
      case Role::progress:
      case Role::connected:
      case Role::started: take_sign_of_life(place, line); break;
      case Role::launcher: launcher_ = std::min(launcher_.value_or(place), place); break;
      case Role::placement:
        if (transcript_.can_afford(place, line.text.size()))
          placements_.add(capture(place, line.text).details);
        break;
      case Role::detail: transcript_.add_detail(place, line); break;
      default: take_message(place, line);
    }
  }
}

void LogReader::take_message(int place, const Line& line) {
  const std::string_view kind = signatures()[static_cast<std::size_t>(place)].kind;
  if (line.number <= excused_until_ && (kind == logged::exception || kind == logged::error)) {
    if (kind == logged::exception) excused_until_ = 0;
    return;
  }
  // What a launcher says of a signal from its user is no output of the job.
  if (kind == logged::cancelled &&
      (line.text.starts_with("^C") || line.text.starts_with("Abort is") || contains(line.text, "Forwarding")))
    --lines_of_job_;
  transcript_.record(place, line, milestones_);
  runs_.add(place, line);
}

void LogReader::take_sign_of_life(int place, const Line& line) {
  const Role role = signatures()[static_cast<std::size_t>(place)].role;
  const bool is_work = role == Role::progress || role == Role::finished;
  if (is_work && milestones_.progress + milestones_.finished == 0)
    note(logged::progress, Weight::neutral, line);
  if (role == Role::connected && milestones_.connected == 0) note(logged::connected, Weight::neutral, line);
  milestones_.add(role);
  const bool overlapped = runs_.overlapped();
  runs_.add(place, line);
  if (runs_.overlapped() && !overlapped) note("launch.not-one-job", Weight::fatal, line);
}

void LogReader::note(const char* kind, Weight weight, const Line& line) {
  noted_.push_back(
      {.kind = kind, .text = quotable(line.text), .file = file_, .line = line.number, .weight = weight});
}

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

void LogReader::adopt(const Findings& findings) {
  printed_.findings.insert(printed_.findings.end(), findings.begin(), findings.end());
  ++lines_of_job_;
  milestones_.add(Role::finished);
}

void LogReader::know_failed(const std::string& text) {
  if (known_failure_.empty()) known_failure_ = text;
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
  report.events = transcript_.settle(placements_, milestones_);
  report.events.insert(report.events.end(), noted_.begin(), noted_.end());
  add_ending(report);
  nccl_.hand_over(report, placements_);
  report.findings = std::move(printed_.findings);
  if (report.status == Status::ok && milestones_.progress + milestones_.finished == 0 &&
      report.findings.empty())
    report.notes.push_back(
        fmt::format("{} with no sign of work done: if the job hangs, run ncclbench doctor under its launcher",
                    count_of(lines_, "line")));
  return report;
}

}  // namespace ncclbench
