#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/readers/line_source.hpp"
#include "results/readers/nccl_tests_run.hpp"

namespace ncclbench::readers {

/// Finds the nccl-tests and rccl-tests runs in the lines of a log, in any table layout.
class NcclTestsLog {
 public:
  explicit NcclTestsLog(std::string file) : file_(std::move(file)) {}

  void read(const Line& line);
  std::vector<Report> finish();

 private:
  /// The parts of a run, in the order that they are printed. Going back means that another run has begun.
  enum class Part { nothing, version, name, options, devices, header, rows, footer };

  void enter(Part part);
  void end_row();
  void end_run();
  bool read_announcement(std::string_view text);
  bool read_footer(const Line& line);
  void read_failure(const Line& line);
  void read_table(const Line& line);

  std::string file_;
  std::vector<Report> reports_;
  NcclTestsRun run_;
  DeclaredUse declared_;
  Part part_ = Part::nothing;
  std::optional<TableRow> row_;
  std::vector<std::string> hosts_;
  bool only_in_place_ = false;
};

}  // namespace ncclbench::readers
