#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/logs/benchmark_runs.hpp"
#include "results/logs/match_cache.hpp"
#include "results/logs/matched_messages.hpp"
#include "results/logs/nccl_facts.hpp"
#include "results/logs/printed_findings.hpp"
#include "results/logs/ras_reports.hpp"

namespace ncclbench::logs {

/// Turns the logs of one job into a report. It matches each line against the signatures in signatures.def,
/// and records facts and events with the host and rank that wrote them. It makes no diagnosis: the rules do
/// that from the report.
class LogReader {
 public:
  void read(readers::TextSource& text);

  /// Takes the findings of a stored report.
  void adopt(const Findings& findings);

  /// The job failed, whatever its output says. The text stands in where that shows no failure.
  void know_failed(const std::string& text);

  /// Its only findings are those that ncclbench had already made. The reader cannot be used afterwards.
  Report finish();

 private:
  void read_line(const readers::Line& line);
  void read_nccl_line(const readers::Line& line, std::uint64_t times_seen);
  void take_matches(const std::vector<int>& places, const readers::Line& line);
  void take_message(int place, const readers::Line& line);
  void record_progress_line(int place, const readers::Line& line);
  void note(const char* kind, Weight weight, const readers::Line& line);
  void end_file();
  void add_ending(Report& report) const;

  MatchedMessages matched_;
  Placements placements_;
  NcclFacts nccl_;
  PrintedFindings printed_;
  RasReports ras_;
  Milestones milestones_;
  std::optional<int> launcher_;  // the first place in the table that matched
  std::vector<Event> noted_;
  MatchCache match_cache_;
  std::string known_failure_;
  std::uint64_t lines_ = 0;
  std::int64_t lines_of_job_ = 0;  // neither blank nor the launcher's preamble
  bool has_remote_worker_ = false;
  bool destroyed_communicator_ = false;

  // Of the file being read.
  std::string file_;
  BenchmarkRuns runs_;
  std::uint64_t last_number_ = 0;
  std::uint64_t last_nccl_number_ = 0;
  std::uint64_t ignored_until_ = 0;
  std::string last_nccl_line_;
  std::optional<Event> stopped_starting_;
};

}  // namespace ncclbench::logs
