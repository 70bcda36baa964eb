#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "results/model/job_state.hpp"
#include "results/readers/line_source.hpp"

namespace ncclbench::dumps {

/// One rank of a communicator.
struct RasRank {
  int rank = 0;  // within the communicator
  std::string address;
  std::optional<int> pid;
  std::string gpu;

  bool operator==(const RasRank&) const = default;
};

/// The ranks that have launched one kind of collective equally often. A text report names only a minority.
struct RasCount {
  std::size_t ranks = 0;
  std::vector<RasRank> named;

  bool operator==(const RasCount&) const = default;
};

struct RasCommunicator {
  std::string hash;
  bool is_whole_job = false;  // so that its ranks are the job's
  std::vector<RasRank> missing;
  std::map<std::string, std::map<std::uint64_t, RasCount>> counts;  // by collective and number of launches
};

struct RasReport {
  std::string file;
  std::optional<int> size;
  std::vector<RasCommunicator> communicators;  // in a text report, only the troubled ones
  std::vector<RasRank> dead;
};

/// Reads what `ncclras` prints, as text or as JSON.
class RasReports {
 public:
  static bool starts_as_json_report(std::string_view start);

  /// One report, or several after each other. Throws InputError.
  void read_json(readers::TextSource& text);

  /// Returns whether the line belongs to a report's list of errors and warnings, or to a JSON report that
  /// stands among other lines. Throws InputError.
  bool read_line(const readers::Line& line, const std::string& file);

  bool any() const { return !reports_.empty(); }

  /// As the last report has it. The job stands still if the report before has the same unequal counts.
  JobState job_state() const;

 private:
  RasReport& start_report(const std::string& file);
  void add_json(std::string whole, const std::string& file);
  bool read_json_line(const readers::Line& line, const std::string& file);
  void read_section_line(std::string_view text);

  std::vector<RasReport> reports_;  // the last two
  std::string open_json_;           // the lines so far of a JSON report that stands among other lines

  // Within a text report.
  enum class Section { none, dead, missing, counts, other };
  Section section_ = Section::none;
  std::string collective_;
  std::uint64_t launches_ = 0;
  std::size_t lines_ = 0;
  bool first_group_is_whole_job_ = false;
};

}  // namespace ncclbench::dumps
