#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/explain/benchmark_runs.hpp"
#include "results/explain/familiar_lines.hpp"
#include "results/explain/nccl_facts.hpp"
#include "results/explain/printed_findings.hpp"
#include "results/explain/ras_reports.hpp"
#include "results/explain/transcript.hpp"

namespace ncclbench {

/// Turns the logs of one job into facts and events. It judges nothing.
class LogReader {
 public:
  void read(TextSource& text);

  /// Takes the findings of a stored report.
  void adopt(const Findings& findings);

  /// The job failed, whatever its output says. The text stands in where that shows no failure.
  void know_failed(const std::string& text);

  /// Its only findings are those that ncclbench had already made. The reader is spent.
  Report finish();

 private:
  void read_line(const Line& line);
  void read_nccl_line(const Line& line, std::uint64_t times_seen);
  void take_matches(const std::vector<int>& places, const Line& line);
  void take_message(int place, const Line& line);
  void take_sign_of_life(int place, const Line& line);
  void note(const char* kind, Weight weight, const Line& line);
  void end_file();
  void add_ending(Report& report) const;

  Transcript transcript_;
  Placements placements_;
  NcclFacts nccl_;
  PrintedFindings printed_;
  RasReports ras_;
  Milestones milestones_;
  std::optional<int> launcher_;  // the first place in the table that matched
  std::vector<Event> noted_;
  FamiliarLines familiar_;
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
  std::uint64_t excused_until_ = 0;
  std::string last_nccl_line_;
  std::optional<Event> stopped_starting_;
};

}  // namespace ncclbench
