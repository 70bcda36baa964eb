#pragma once

#include <span>
#include <string>

#include "results/model/report.hpp"

namespace ncclbench::reporters {

/// nccl-tests' output, column for column, for the tools that parse it.
struct NcclTestsStyle {
  std::string program;
  bool cpu_time = false;
  bool timestamps = false;
  std::string start_time;  // local, for the JSON
};

std::string render_nccl_tests_head(const Report& report, const NcclTestsStyle& style);
std::string render_nccl_tests_rows(const Report& report, std::span<const Row> rows,
                                   const NcclTestsStyle& style);
std::string render_nccl_tests_foot(const Report& report, const NcclTestsStyle& style);

/// Its -J document.
std::string render_nccl_tests_json(const Report& report, const NcclTestsStyle& style);

}  // namespace ncclbench::reporters
