#include "results/logs/log_reader.hpp"

#include "results/common/json_fields.hpp"
#include "results/common/text.hpp"
#include "results/logs/wrapped_lines.hpp"
#include "results/model/event_kinds.hpp"
#include "results/model/finding_ids.hpp"
#include "results/readers/line_prefix.hpp"

namespace ncclbench::logs {
namespace {

constexpr std::size_t longest_matched = 4096;
constexpr std::uint64_t longest_traceback = 30;

/// The text in a line of Docker's json-file driver, or the line itself if it is cut off.
std::string from_docker_json(std::string_view line) {
  try {
    std::string text = parse_json(line).at("log");
    std::erase_if(text, [](char c) { return c == '\n' || c == '\r'; });
    std::ranges::replace(text, '\t', ' ');
    std::string buffer;
    return std::string(readers::without_control_codes(text, buffer));
  } catch (const Json::exception&) {
    return std::string(line);
  }
}

bool names_no_cause(std::string_view kind) {
  return kind == logged::error || kind == logged::exception || kind == logged::library_error;
}

}  // namespace

void LogReader::read(readers::TextSource& text) {
  if (RasReports::starts_as_json_report(text.peek())) {
    ++lines_of_job_;
    return ras_.read_json(text);
  }
  file_ = printable(text.name());
  runs_ = {};
  last_number_ = last_nccl_number_ = ignored_until_ = 0;
  matched_.start_file(file_, milestones_);
  UnwrappedLines lines(text);
  constexpr std::string_view docker_json = R"({"log":")";
  while (std::optional<readers::Line> line = lines.next()) {
    ++lines_;
    if (line->text.ends_with(" exited on")) {  // Open MPI 5 puts the signal on the next line
      const std::string prefix(line->prefix);
      std::string whole(line->text);
      if (const std::optional<readers::Line> rest = lines.next()) whole += " " + std::string(rest->text);
      read_line({.text = whole, .prefix = prefix, .number = line->number});
      continue;
    }
    if (!line->text.starts_with(docker_json)) {
      read_line(*line);
      continue;
    }
    const std::string inner = from_docker_json(line->text);
    const std::size_t length = readers::prefix_length(inner);
    read_line({.text = std::string_view(inner).substr(length),
               .prefix = std::string_view(inner).substr(0, length),
               .number = line->number});
  }
  end_file();
}

void LogReader::read_line(const readers::Line& line) {
  if (printed_.read(line.text) || trim(line.text).empty()) return;
  ++lines_of_job_;
  last_number_ = line.number;
  if (ras_.read_line(line, file_)) return;
  // Ray gives an address only for a worker on another host.
  if (contains(line.prefix, ", ip=") && !std::exchange(has_remote_worker_, true))
    note(logged::many_hosts, Weight::neutral, line);
  // A long line is many messages that lost their line ends, so it is matched in overlapping pieces.
  constexpr std::size_t overlap = 256;
  readers::Line piece = line;
  for (std::size_t at = 0; at == 0 || at + overlap < line.text.size(); at += longest_matched - overlap) {
    piece.text = line.text.substr(at, longest_matched);
    const MatchCache::Form& form = match_cache_.match(piece.text);
    if (at == 0) read_nccl_line(line, form.times);
    take_matches(form.places, piece);
  }
}

void LogReader::read_nccl_line(const readers::Line& line, std::uint64_t times_seen) {
  // A line that so many processes print does not single out any of them. Of calls, the last is the one that
  // counts.
  constexpr std::uint64_t most_alike = 1 << 14;
  if (times_seen > most_alike && !contains(line.text, "opCount")) return;
  const std::optional<readers::NcclLogLine> nccl = readers::parse_nccl_line(line.text);
  if (!nccl) return;
  nccl_.add(*nccl, line, file_, placements_);
  destroyed_communicator_ |= nccl->text.ends_with("Destroy COMPLETE");
  if (nccl->level == readers::NcclLevel::info && milestones_.connected == 0) {
    last_nccl_number_ = line.number;
    last_nccl_line_ = line.text.substr(0, longest_matched);
  }
}

void LogReader::take_matches(const std::vector<int>& places, const readers::Line& line) {
  bool decided = false;
  bool wants_hint = false;
  for (const int place : places) {
    const Role role = signatures()[static_cast<std::size_t>(place)].role;
    if (is_exclusive(role) && std::exchange(decided, true)) continue;
    if (is_exclusive(role)) wants_hint = names_no_cause(signatures()[static_cast<std::size_t>(place)].kind);
    if (role == Role::hint && !std::exchange(wants_hint, false)) continue;
    switch (role) {
      case Role::harmless: break;
      case Role::ignored_traceback: ignored_until_ = line.number + longest_traceback; break;
      case Role::preamble: --lines_of_job_; break;
      case Role::began:
      case Role::finished:
      case Role::progress:
      case Role::connected:
      case Role::started: record_progress_line(place, line); break;
      case Role::launcher: launcher_ = std::min(launcher_.value_or(place), place); break;
      case Role::placement:
        if (matched_.can_afford(place, line.text.size())) placements_.add(capture(place, line.text).details);
        break;
      case Role::detail: matched_.add_detail(place, line); break;
      default: take_message(place, line);
    }
  }
}

void LogReader::take_message(int place, const readers::Line& line) {
  const std::string_view kind = signatures()[static_cast<std::size_t>(place)].kind;
  if (line.number <= ignored_until_ && (kind == logged::exception || kind == logged::error)) {
    if (kind == logged::exception) ignored_until_ = 0;
    return;
  }
  // What a launcher says of a signal from its user is no output of the job.
  if (kind == logged::cancelled &&
      (line.text.starts_with("^C") || line.text.starts_with("Abort is") || contains(line.text, "Forwarding")))
    --lines_of_job_;
  matched_.record(place, line, milestones_);
  runs_.add(place, line);
}

void LogReader::record_progress_line(int place, const readers::Line& line) {
  const Role role = signatures()[static_cast<std::size_t>(place)].role;
  const bool is_work = role == Role::progress || role == Role::finished;
  if (is_work && milestones_.progress + milestones_.finished == 0)
    note(logged::progress, Weight::neutral, line);
  if (role == Role::connected && milestones_.connected == 0) note(logged::connected, Weight::neutral, line);
  milestones_.add(role);
  const bool overlapped = runs_.overlapped();
  runs_.add(place, line);
  if (runs_.overlapped() && !overlapped) note(ids::launch_not_one_job, Weight::fatal, line);
}

void LogReader::note(const char* kind, Weight weight, const readers::Line& line) {
  noted_.push_back(
      {.kind = kind, .text = quotable(line.text), .file = file_, .line = line.number, .weight = weight});
}

void LogReader::adopt(const Findings& findings) {
  printed_.findings.insert(printed_.findings.end(), findings.begin(), findings.end());
  ++lines_of_job_;
  milestones_.add(Role::finished);
}

void LogReader::know_failed(const std::string& text) {
  if (known_failure_.empty()) known_failure_ = text;
}

}  // namespace ncclbench::logs
