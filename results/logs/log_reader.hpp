#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/dumps/py_spy.hpp"
#include "results/dumps/ras_reports.hpp"
#include "results/logs/benchmark_runs.hpp"
#include "results/logs/matched_messages.hpp"
#include "results/logs/nccl_facts.hpp"
#include "results/logs/printed_findings.hpp"
#include "results/logs/timelines.hpp"
#include "results/logs/tool_output.hpp"
#include "results/logs/torchrun_summary.hpp"

namespace ncclbench::logs {

/// Turns the logs of one job into a report. It matches each line against the signatures in signatures.def,
/// and places each message in the timeline of the rank that wrote it. The report's events are the facts, and
/// the failures that led to the job's end. It makes no diagnosis: the rules do that from the report.
class LogReader {
 public:
  void read(readers::TextSource& text);

  /// Takes the findings of a stored report.
  void adopt(const Findings& findings);

  /// Takes what the job's Flight Recorder dumps say.
  void adopt(JobState dumped);

  /// Takes what ibnetdiscover shows.
  void adopt(Fabric fabric);

  /// The job failed, whatever its output says. The text stands in where that shows no failure.
  void know_failed(const std::string& text);

  /// Its only findings are those that ncclbench had already made. Nothing can be read afterwards.
  Report finish();

  /// For a report without an error: the faults that its sources cannot show.
  void note_blind_spots(Report& report) const;

 private:
  bool read_line(const readers::Line& line);
  void read_nccl_line(const readers::Line& line);
  void take_matches(const readers::Line& line, const std::vector<int>& places);
  void take_match(int place, const readers::Line& line);
  void take_message(int place, const readers::Line& line);
  void take_progress(int place, const readers::Line& line);
  void start_launch();
  void look_for_restart(const readers::Line& line);
  std::optional<Settings> details_in(int place, const readers::Line& line);
  void note(const char* kind, Weight weight, const readers::Line& line);
  void end_file();
  void add_messages(Report& report);
  void add_ending(Report& report) const;
  void add_job_state(Report& report);
  void add_notes(Report& report) const;

  MatchedMessages matched_;
  Timelines timelines_;
  Placements placements_;
  NcclFacts nccl_;
  PrintedFindings printed_;
  dumps::RasReports ras_;
  dumps::PySpyDumps stacks_;
  std::optional<JobState> dumped_;
  std::optional<Fabric> fabric_;
  ToolTables tables_;
  std::optional<int> launcher_;  // the first place in the table that matched
  std::vector<Event> noted_;
  bool is_exception_ = false;  // the current line has the form of one
  std::string known_failure_;
  std::uint64_t lines_ = 0;
  std::int64_t lines_of_job_ = 0;  // neither blank nor the launcher's preamble
  std::vector<std::string> tool_files_;
  std::vector<std::string> unrecognised_files_;
  bool recognised_any_ = false;
  bool has_remote_worker_ = false;
  bool has_work_ = false;
  bool has_communicator_ = false;
  bool destroyed_communicator_ = false;
  std::optional<Event> stopped_starting_;

  /// What is known of the file being read.
  struct File {
    std::string name;
    BenchmarkRuns runs;
    TorchrunSummaries torchrun;
    std::uint64_t lines = 0;
    std::uint64_t last_number = 0;
    std::uint64_t last_nccl_number = 0;
    std::string last_nccl_line;
    std::uint64_t ignored_until = 0;
    std::optional<int> ignored_task;
    std::uint64_t in_thread_until = 0;
    std::vector<std::string> first_lines;  // without their digits
    bool last_was_in_thread = false;
    bool follows_frame = false;
    bool has_error = false;
    bool has_failure = false;  // one that leaves no doubt
    bool has_raised = false;   // in this launch
    bool is_recognised = false;
    bool is_from_tool = false;
  };
  File file_;
};

}  // namespace ncclbench::logs
