#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/model/report.hpp"

namespace ncclbench::reporters {

/// One call as one rank saw it, in microseconds on the first process's clock.
struct CallSpan {
  double start_us = 0;
  double duration_us = 0;
  std::optional<double> on_gpu_us;  // between CUDA events before and after it
};

/// The traced calls of one row.
struct TracedRow {
  std::string collective;
  std::string datatype;
  std::uint64_t bytes = 0;
  std::uint64_t input_elements = 0;
  int group_size = 0;
  std::vector<CallSpan> calls;
};

struct RankTrace {
  int rank = 0;
  std::int64_t origin_ns = 0;  // since 1970, of the spans' times
  double clock_error_us = 0;   // at most
  std::vector<TracedRow> rows;
};

/// "n1_3.pt.trace.json", from which TensorBoard takes the node and the process.
std::string trace_file_name(const Report& report, int rank);

/// In the form of PyTorch's profiler, with a step for each row.
std::string render_profiler_trace(const Report& report, const RankTrace& trace);

}  // namespace ncclbench::reporters
