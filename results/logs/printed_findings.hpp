#pragma once

#include <string_view>

#include "results/model/finding.hpp"

namespace ncclbench::logs {

/// The findings that ncclbench itself printed into a log.
class PrintedFindings {
 public:
  /// Returns whether the line was part of one.
  bool read(std::string_view line);

  Findings findings;

 private:
  bool read_heading(std::string_view line);
  bool read_body(std::string_view line);

  bool open_ = false;
};

}  // namespace ncclbench::logs
