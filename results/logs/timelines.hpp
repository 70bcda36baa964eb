#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "results/logs/line_origin.hpp"
#include "results/logs/signatures.hpp"
#include "results/model/report.hpp"

namespace ncclbench::logs {

/// How many lines of each kind the logs had at some point.
struct Milestones {
  std::uint64_t plain = 0;           // the program's own output, which no signature knows
  std::uint64_t program_errors = 0;  // which show that a program did start
  std::uint64_t started = 0;
  std::uint64_t connected = 0;
  std::uint64_t progress = 0;
  std::uint64_t untagged_progress = 0;  // without a launcher's tag for its rank
  std::uint64_t finished = 0;
};

/// A point in the timeline of the task that wrote a line.
struct Moment {
  std::size_t file = 0;
  std::size_t launch = 0;  // a file holds several where a job was started again after it failed
  std::uint64_t line = 0;
  std::optional<int> task;
  std::uint64_t own_progress = 0;
  Milestones job;
};

/// Follows how far the job and each of its ranks have come, and in which call each rank was last waiting.
class Timelines {
 public:
  void start_file();

  /// This begins a new launch only after a failure that the launcher reported, or after an exception.
  void add_launcher_banner(bool follows_exception);
  void add_launcher_failure() { launch_failed_ = true; }
  bool has_launch_failed() const { return launch_failed_; }
  /// A logger's line is a surer sign of life than others, which may be pieces of interleaved tracebacks.
  void add_plain_line(bool is_from_logger) { job_.plain += is_from_logger ? 5 : 1; }
  void add_program_error() { ++job_.program_errors; }

  /// Counts a line of one of the roles from `began` to `started`.
  void add(Role role, std::optional<int> task);

  /// The rank was inside a collective when the job failed.
  void add_waiting_rank(const LineOrigin& writer, std::optional<std::uint64_t> sequence);

  Moment now(std::uint64_t line, std::optional<int> task) const;
  const Milestones& job() const { return job_; }
  const Milestones& end_of_file(const Moment& moment) const {
    return moment.file + 1 < file_starts_.size() ? file_starts_[moment.file + 1] : job_;
  }
  std::size_t file() const { return file_starts_.size() - 1; }
  bool is_last_launch_of_file(const Moment& moment) const;

  /// The steps of work that followed. A task that prints its own steps is not judged by those of others.
  std::uint64_t steps_between(const Moment& moment, const Milestones& later) const;

  std::uint64_t own_steps_after(const Moment& moment) const {
    return own_progress(moment.file, moment.task) - moment.own_progress;
  }

  /// One of the names in `logged::phases`.
  const char* phase_at(const Moment& moment) const;

  /// One event for each sequence number at which ranks wait. A task counts only where it is a rank.
  std::vector<Event> waiting_ranks(const Placements& placements) const;

 private:
  struct Launch {
    std::size_t file = 0;
    Milestones at_start;
    bool has_banner = false;
  };

  std::uint64_t own_progress(std::size_t file, std::optional<int> task) const;

  Milestones job_;
  std::vector<Milestones> file_starts_;
  std::vector<Launch> launches_;
  bool launch_failed_ = false;
  std::unordered_map<std::uint64_t, std::uint64_t> progress_by_task_;  // by file and task
  std::map<LineOrigin, std::optional<std::uint64_t>> waiting_;         // the earliest call, by rank or task
};

}  // namespace ncclbench::logs
