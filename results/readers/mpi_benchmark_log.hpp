#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/readers/launch_lines.hpp"
#include "results/readers/line_source.hpp"
#include "results/readers/words.hpp"

namespace ncclbench::readers {

/// Finds the collectives' tables of the OSU micro-benchmarks and the Intel MPI Benchmarks in the lines of a
/// log. Each table is a run. Point-to-point tables are skipped.
class MpiBenchmarkLog {
 public:
  explicit MpiBenchmarkLog(std::string file) : file_(std::move(file)) {}

  void read(const Line& line);
  std::vector<Report> finish();

  bool saw_other_tests() const { return saw_other_tests_; }

 private:
  struct Table {
    Report report;
    LaunchFacts launch;
    std::string collective;
    std::string datatype;
    std::size_t columns = 0;  // 0 until the header
    std::size_t time_column = 0;
    bool has_sizes = true;
    bool cut_off = false;
  };

  void begin_table(std::string_view tool, std::string collective, bool is_collective);
  void read_osu_title(std::string_view title);
  bool read_imb_line(std::string_view text);
  void read_header(std::string_view text);
  void read_row(const Line& line);

  std::string file_;
  std::vector<Table> tables_;
  bool in_table_ = false;
  bool saw_other_tests_ = false;
  LaunchFacts launch_;  // of the table to come

  // What IMB says once, for all its tables.
  std::string imb_version_, imb_datatype_, imb_reduced_datatype_;
  bool imb_running_ = false;
};

}  // namespace ncclbench::readers
