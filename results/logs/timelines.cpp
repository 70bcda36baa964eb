#include "results/logs/timelines.hpp"

#include "results/common/ranges.hpp"
#include "results/model/event_kinds.hpp"

namespace ncclbench::logs {
namespace {

std::uint64_t key_of_task(std::size_t file, int task) {
  return file << 32U | static_cast<std::uint32_t>(task);
}

void keep_earliest(std::optional<std::uint64_t>& earliest, std::optional<std::uint64_t> sequence) {
  if (sequence && (!earliest || sequence < earliest)) earliest = sequence;
}

}  // namespace

void Timelines::start_file() {
  file_starts_.push_back(job_);
  launches_.push_back({.file = file(), .at_start = job_});
  launch_failed_ = false;
}

void Timelines::add_launcher_banner(bool follows_exception) {
  constexpr std::size_t most_launches = 1 << 16;
  if ((launch_failed_ || follows_exception) && launches_.size() < most_launches)
    launches_.push_back({.file = file(), .at_start = job_});
  if (launch_failed_ && file() == 0) waiting_.clear();
  launch_failed_ = false;
  launches_.back().has_banner = true;
}

void Timelines::add(Role role, std::optional<int> task) {
  ++job_.started;
  if (role != Role::started && role != Role::began) ++job_.connected;
  if (role == Role::finished) ++job_.finished;
  if (role != Role::progress) return;
  ++job_.progress;
  if (!task || progress_by_task_.size() >= most_ranks) {
    ++job_.untagged_progress;
  } else {
    ++progress_by_task_[key_of_task(file(), *task)];
  }
}

void Timelines::add_waiting_rank(const LineOrigin& writer, std::optional<std::uint64_t> sequence) {
  const int number = writer.rank.value_or(writer.task.value_or(-1));
  if (number < 0 || number >= most_ranks) return;
  keep_earliest(waiting_[writer.rank ? LineOrigin{.rank = number} : LineOrigin{.task = number}], sequence);
}

std::uint64_t Timelines::own_progress(std::size_t file, std::optional<int> task) const {
  const auto found = task ? progress_by_task_.find(key_of_task(file, *task)) : progress_by_task_.end();
  return found == progress_by_task_.end() ? 0 : found->second;
}

Moment Timelines::now(std::uint64_t line, std::optional<int> task) const {
  return {.file = file(),
          .launch = launches_.size() - 1,
          .line = line,
          .task = task,
          .own_progress = own_progress(file(), task),
          .job = job_};
}

bool Timelines::is_last_launch_of_file(const Moment& moment) const {
  return moment.launch + 1 == launches_.size() || launches_[moment.launch + 1].file != moment.file;
}

std::uint64_t Timelines::steps_between(const Moment& moment, const Milestones& later) const {
  const std::uint64_t own = own_progress(moment.file, moment.task);
  if (own == 0) return later.progress - moment.job.progress;
  return own_steps_after(moment) + later.untagged_progress - moment.job.untagged_progress;
}

const char* Timelines::phase_at(const Moment& moment) const {
  const Launch& launch = launches_.at(moment.launch);
  const Milestones& start = launch.at_start;
  const Milestones& then = moment.job;
  // The steps are often in another file than the errors, and the files do not say which came first.
  const bool works_elsewhere = end_of_file(moment).progress == start.progress && job_.progress > 0 &&
                               file() > 0 && launches_.size() == file_starts_.size();
  if (then.finished > start.finished && end_of_file(moment).progress == then.progress && then.progress > 0)
    return logged::phases::shutdown;
  if (then.progress > start.progress || works_elsewhere) return logged::phases::working;
  if (then.connected > start.connected) return logged::phases::first_collective;
  if (then.started > start.started) return logged::phases::init;
  return launch.has_banner ? logged::phases::rendezvous : logged::phases::launch;
}

std::vector<Event> Timelines::waiting_ranks(const Placements& placements) const {
  std::map<int, std::optional<std::uint64_t>> by_rank;
  for (const auto& [writer, sequence] : waiting_) {
    if (const std::optional<int> rank = placements.completed(writer).rank)
      keep_earliest(by_rank[*rank], sequence);
  }
  std::map<std::optional<std::uint64_t>, std::vector<int>> by_sequence;
  for (const auto& [rank, sequence] : by_rank) by_sequence[sequence].push_back(rank);
  std::vector<Event> events;
  for (const auto& [sequence, ranks] : by_sequence) {
    Event& event = events.emplace_back(Event{
        .kind = logged::waiting, .weight = Weight::neutral, .details = {{"ranks", format_numbers(ranks)}}});
    if (sequence) event.details["sequence"] = std::to_string(*sequence);
  }
  return events;
}

}  // namespace ncclbench::logs
