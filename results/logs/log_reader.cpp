#include "results/logs/log_reader.hpp"

#include <fmt/format.h>

#include <utility>

#include "results/common/text.hpp"
#include "results/common/units.hpp"
#include "results/logs/matched_lines.hpp"
#include "results/model/event_kinds.hpp"
#include "results/model/finding_ids.hpp"

namespace ncclbench::logs {
namespace {

constexpr std::uint64_t longest_traceback = 120;
constexpr std::uint64_t largest_stack_dump = 256 * MiB;

bool names_no_cause(std::string_view kind) {
  return kind == logged::error || kind == logged::exception || kind == logged::library_error;
}

Weight weight_of_role(Role role) {
  switch (role) {
    case Role::likely:
    case Role::suspect: return Weight::suspect;
    case Role::slowdown: return Weight::drag;
    case Role::hint:
    case Role::fact: return Weight::neutral;
    default: return Weight::fatal;
  }
}

/// A host, rank or task that the message names outweighs the one that wrote it.
void take_culprit(LineOrigin& origin, Settings& details) {
  if (const auto host = details.extract("host")) origin = {.host = host.mapped()};
  if (const auto rank = details.extract("rank")) origin.rank = parse_number<int>(rank.mapped());
  if (const auto task = details.extract("task")) origin.task = parse_number<int>(task.mapped());
}

/// A rank that timed out was inside a collective, unless it had completed all that it had enqueued. So was
/// one whose peer closed Gloo's connection.
void follow_waiting_rank(const Message& message, std::string_view text, Timelines& timelines) {
  const Settings& details = message.event.details;
  const bool is_idle =
      details.contains("enqueued") && details.at("enqueued") == value_of(details, "completed");
  const bool waits = (message.event.kind == logged::timeout && !is_idle && !details.contains("notified")) ||
                     (message.event.kind == logged::peer_lost && contains(text, "gloo"));
  if (waits)
    timelines.add_waiting_rank(message.origin, parse_number<std::uint64_t>(value_of(details, "sequence")));
}

}  // namespace

void LogReader::read(readers::TextSource& text) {
  const bool is_from_ras = dumps::RasReports::starts_as_json_report(text.peek());
  if (is_from_ras || dumps::PySpyDumps::starts_as_json_dump(text.peek())) {
    ++lines_of_job_;
    recognised_any_ = true;
    return is_from_ras ? ras_.read_json(text)
                       : stacks_.read_json(text.read_all(largest_stack_dump), printable(text.name()));
  }
  file_ = {.name = printable(text.name())};
  MatchedLines lines(text);
  timelines_.start_file();
  bool is_taken = false;
  while (const MatchedLines::Piece* piece = lines.next()) {
    if (!piece->whole_text.empty())
      is_taken =
          read_line({.text = piece->whole_text, .prefix = piece->line.prefix, .number = piece->line.number});
    if (!is_taken) take_matches(piece->line, piece->places);
  }
  end_file();
}

/// Returns whether the line belongs to a report of ncclbench, RAS or py-spy, and so needs no signature.
bool LogReader::read_line(const readers::Line& line) {
  ++lines_;
  if (printed_.read(line.text)) {
    file_.is_recognised = true;
    return true;
  }
  ++lines_of_job_;
  ++file_.lines;
  file_.last_number = line.number;
  if (ras_.read_line(line, file_.name) || stacks_.read_line(line, file_.name)) {
    file_.is_recognised = true;
    return true;
  }
  // Ray gives an address only for a worker on another host.
  if (contains(line.prefix, ", ip=") && !std::exchange(has_remote_worker_, true))
    note(logged::many_hosts, Weight::neutral, line);
  read_nccl_line(line);
  return false;
}

void LogReader::read_nccl_line(const readers::Line& line) {
  const std::optional<readers::NcclLogLine> nccl = readers::parse_nccl_line(line.text);
  if (!nccl) return;
  nccl_.add(*nccl, line, file_.name, placements_);
  destroyed_communicator_ |=
      nccl->text.ends_with("Destroy COMPLETE") || nccl->text.ends_with("Abort COMPLETE");
  if (nccl->level == readers::NcclLevel::info && timelines_.job().connected == 0) {
    file_.last_nccl_number = line.number;
    file_.last_nccl_line = line.text;
  }
}

void LogReader::take_matches(const readers::Line& line, const std::vector<int>& places) {
  // A traceback quotes the source of each frame, which may hold any message.
  bool decided = std::exchange(file_.follows_frame, false) && line.text.starts_with("    ");
  bool wants_hint = false;
  is_exception_ =
      std::ranges::any_of(places, [](int place) { return signature_at(place).role == Role::raised; });
  for (const int place : places) {
    const Signature& signature = signature_at(place);
    if (is_exclusive(signature.role)) {
      if (std::exchange(decided, true)) continue;
      wants_hint = names_no_cause(signature.kind);
    }
    if (signature.role != Role::hint || std::exchange(wants_hint, false)) take_match(place, line);
  }
  if (decided || line.text.starts_with("  ")) return;
  timelines_.add_plain_line(contains(line.text.substr(0, 80), "INFO"));
  look_for_restart(line);
}

void LogReader::take_match(int place, const readers::Line& line) {
  constexpr std::uint64_t heading_lines = 3;
  switch (signature_at(place).role) {
    case Role::harmless:
    case Role::raised: break;
    case Role::frame: file_.follows_frame = true; break;
    case Role::ignored_traceback:
      file_.ignored_until = line.number + longest_traceback;
      file_.ignored_task = line.rank();
      break;
    case Role::thread_traceback: file_.in_thread_until = line.number + longest_traceback; break;
    case Role::chained_traceback:
      if (file_.last_was_in_thread) file_.in_thread_until = line.number + longest_traceback;
      break;
    case Role::preamble: --lines_of_job_; break;
    case Role::began:
    case Role::finished:
    case Role::progress:
    case Role::connected:
    case Role::started: take_progress(place, line); break;
    case Role::banner: start_launch(); break;
    case Role::launcher:
      launcher_ = std::min(launcher_.value_or(place), place);
      if (signature_at(place).kind == "torchrun" || signature_at(place).kind == "deepspeed")
        placements_.know_tasks_are_launchers();
      break;
    case Role::placement:
      if (const std::optional<Settings> details = details_in(place, line)) placements_.add(*details);
      break;
    case Role::torchrun_entry:
      if (const auto details = details_in(place, line)) file_.torchrun.add(*details, line, placements_);
      break;
    case Role::table_row:
      if (const auto details = details_in(place, line)) tables_.add(*details, line, file_.name);
      [[fallthrough]];
    case Role::tool:
      file_.is_from_tool |= file_.lines <= heading_lines;
      if (!std::exchange(file_.is_recognised, true) && !signature_at(place).kind.empty()) {
        note(logged::tool, Weight::neutral,
             {.text = "checked for Xids, adapter faults, crashes and OOM kills"});
        noted_.back().details["tool"] = signature_at(place).kind;
      }
      break;
    case Role::detail: matched_.add_detail(place, line, timelines_.file()); break;
    default: take_message(place, line);
  }
}

std::optional<Settings> LogReader::details_in(int place, const readers::Line& line) {
  if (!matched_.can_afford(place, line.text.size())) return std::nullopt;
  return capture(place, line.text).details;
}

void LogReader::take_message(int place, const readers::Line& line) {
  const Signature& signature = signature_at(place);
  const std::string_view kind = signature.kind;
  const bool fails = is_failure(signature.role);
  const bool is_raised = fails && is_exception_;
  if (fails && line.number <= file_.ignored_until && line.rank() == file_.ignored_task &&
      (is_raised || kind == logged::error) && kind != logged::cancelled) {
    if (is_raised) file_.ignored_until = 0;
    return;
  }
  // What a launcher says of a signal from its user is no output of the job.
  if (kind == logged::cancelled && (line.text.starts_with("^C") || line.text.starts_with("Abort is") ||
                                    contains(line.text, ": abort is") || contains(line.text, "Forwarding")))
    --lines_of_job_;
  if (is_raised || kind == logged::library_error || kind == logged::timeout) timelines_.add_program_error();
  if (kind == logged::exit || kind == logged::cancelled || kind == logged::crash || kind == logged::abort)
    timelines_.add_launcher_failure();
  file_.has_error |= fails;
  file_.has_raised |= is_raised;
  file_.has_failure |= fails && (is_raised || signature.role == Role::fatal);
  file_.is_recognised |= is_exclusive(signature.role);
  file_.runs.add(place, line);
  if (!matched_.can_afford(place, line.text.size()))
    return matched_.repeat_latest(place, timelines_.now(line.number, std::nullopt));

  auto [wording, details] = capture(place, line.text);
  Message message{.signature = &signature,
                  .origin = origin_of(line),
                  .is_raised = is_raised,
                  .is_uncaught = is_raised && contains(line.prefix, "[rank")};
  message.first = message.last = timelines_.now(line.number, message.origin.task);
  take_culprit(message.origin, details);
  if (const TorchrunSummaries::Entry* entry = file_.torchrun.entry_of(line)) {
    message.origin = entry->origin;
    message.is_root_cause = entry->is_root_cause;
  }
  message.event = {.kind = std::string(kind),
                   .file = file_.name,
                   .line = line.number,
                   .weight = weight_of_role(signature.role),
                   .details = std::move(details)};
  if (is_raised) file_.last_was_in_thread = line.number <= std::exchange(file_.in_thread_until, 0);
  if (is_raised && file_.last_was_in_thread) message.event.details["in_thread"] = "yes";
  follow_waiting_rank(message, line.text, timelines_);
  matched_.record(place, std::move(message), wording, line.text);
}

void LogReader::take_progress(int place, const readers::Line& line) {
  const Role role = signature_at(place).role;
  if (role == Role::began) start_launch();
  const bool is_work = role == Role::progress || (role == Role::finished && !file_.has_failure);
  if (is_work && !std::exchange(has_work_, true)) note(logged::progress, Weight::neutral, line);
  if (role == Role::connected && !std::exchange(has_communicator_, true))
    note(logged::connected, Weight::neutral, line);
  timelines_.add(role, role == Role::progress ? line.rank() : std::nullopt);
  file_.is_recognised = true;
  const bool overlapped = file_.runs.overlapped();
  file_.runs.add(place, line);
  if (file_.runs.overlapped() && !overlapped) note(ids::launch_not_one_job, Weight::fatal, line);
}

/// A program that is started again prints its first lines again, with another time.
void LogReader::look_for_restart(const readers::Line& line) {
  constexpr std::uint64_t first_lines = 8;
  constexpr std::size_t shortest = 24;
  constexpr std::size_t longest = 200;
  const bool has_failed = timelines_.has_launch_failed() || file_.has_raised;
  if (!has_failed && (file_.has_error || file_.first_lines.size() >= first_lines)) return;
  std::string form(line.text.substr(0, longest));
  std::erase_if(form, [](char c) { return (c >= '0' && c <= '9') || has(std::string_view("-=*#_~"), c); });
  if (form.size() < shortest) return;
  if (!has_failed) {
    file_.first_lines.push_back(std::move(form));
  } else if (has(file_.first_lines, form)) {
    start_launch();
  }
}

/// What an earlier launch in the only file achieved says nothing of this one.
void LogReader::start_launch() {
  file_.is_recognised = true;
  const bool has_failed = timelines_.has_launch_failed();
  timelines_.add_launcher_banner(std::exchange(file_.has_raised, false));
  if (!has_failed || timelines_.file() > 0) return;
  std::erase_if(noted_, [](const Event& event) {
    return event.kind == logged::progress || event.kind == logged::connected;
  });
  has_work_ = has_communicator_ = file_.has_failure = false;
  nccl_ = {};
}

void LogReader::note(const char* kind, Weight weight, const readers::Line& line) {
  noted_.push_back(
      {.kind = kind, .text = quotable(line.text), .file = file_.name, .line = line.number, .weight = weight});
}

void LogReader::adopt(const Findings& findings) {
  printed_.findings.insert(printed_.findings.end(), findings.begin(), findings.end());
  ++lines_of_job_;
  recognised_any_ = true;
  timelines_.add(Role::finished, std::nullopt);
}

void LogReader::adopt(JobState dumped) {
  dumped_ = std::move(dumped);
  ++lines_of_job_;
  recognised_any_ = true;
}

void LogReader::adopt(Fabric fabric) {
  std::size_t adapters = 0;
  for (const Switch& each : fabric.switches) adapters += each.hosts.size();
  noted_.push_back(
      {.kind = logged::tool,
       .text = fmt::format("{} switches and {}, checked for missing uplinks, slow links and miscabled rails",
                           fabric.switches.size(), count_of(adapters, "adapter")),
       .weight = Weight::neutral,
       .details = {{"tool", "fabric"}}});
  fabric_ = std::move(fabric);
  ++lines_of_job_;
  recognised_any_ = true;
}

void LogReader::know_failed(const std::string& text) {
  if (known_failure_.empty()) known_failure_ = text;
}

}  // namespace ncclbench::logs
