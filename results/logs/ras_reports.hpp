#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "results/model/report.hpp"
#include "results/readers/line_source.hpp"

namespace ncclbench::logs {

/// Reads what `ncclras` prints, as text or as JSON, and turns the troubled communicators into events.
class RasReports {
 public:
  static bool starts_as_json_report(std::string_view start);

  /// One report, or several after each other. Throws InputError.
  void read_json(readers::TextSource& text);

  /// Returns whether the line belongs to a report's list of errors and warnings, or to a JSON report that
  /// stands among other lines. Throws InputError.
  bool read_line(const readers::Line& line, const std::string& file);

  bool any() const { return reports_ > 0; }
  std::vector<Event> events() const;

 private:
  struct RasRank {
    int rank;  // within the communicator
    std::string address;
    std::string pid;
  };

  /// The ranks that have launched one kind of collective equally often. A text report names only a minority.
  struct Count {
    std::size_t ranks = 0;
    std::vector<RasRank> named;
  };

  using Counts = std::map<std::uint64_t, Count>;  // by the number of launches

  struct Communicator {
    std::string hash;
    bool is_whole_job = false;  // so that its ranks are the job's
    std::string file;
    std::uint64_t line = 0;
    int report = 0;
    std::vector<RasRank> missing;
    std::map<std::string, Counts> counts;  // by collective, where the ranks differ
  };

  void add_json(std::string whole, const std::string& file, std::uint64_t line);
  bool read_json_line(const readers::Line& line, const std::string& file);
  void read_section_line(std::string_view text);
  Event event_about(const Communicator& communicator, const RasRank& member, const char* kind,
                    const std::string& what) const;
  bool add_other_calls(const Communicator& communicator, std::vector<Event>& events) const;
  void add_ranks_behind(const Communicator& communicator, std::vector<Event>& events) const;

  int reports_ = 0;
  std::vector<Communicator> communicators_;
  std::vector<RasRank> dead_;

  std::string open_json_;  // the lines so far of a JSON report that stands among other lines

  // Within a text report.
  enum class Section { none, dead, missing, counts, other };
  Section section_ = Section::none;
  std::string collective_;
  std::uint64_t launches_ = 0;
  std::string job_gpus_;
  bool first_group_is_whole_job_ = false;
};

}  // namespace ncclbench::logs
