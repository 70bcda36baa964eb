#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/model/report.hpp"
#include "results/readers/declared_use.hpp"
#include "results/readers/external_run.hpp"
#include "results/readers/nccl_tests_row.hpp"

namespace ncclbench::readers {

/// What the log or the JSON file of one nccl-tests or rccl-tests run says, before it becomes a report.
struct NcclTestsRun {
  Report report{.tool = "nccl-tests", .backend = "nccl", .buffers = "cuda", .timing = "pipelined"};
  std::string collective;
  std::vector<ListedRank> ranks;
  std::optional<TableLayout> layout;
  Settings versions;
  Settings settings;
  bool announced = false;  // its start was seen, so that a missing end means that it was cut off
  bool concluded = false;
  std::optional<bool> values_in_bounds;
  std::optional<std::uint64_t> unfinished_bytes;  // the size of a row that has no figures
};

Report report_of(NcclTestsRun run, DeclaredUse& declared);

}  // namespace ncclbench::readers
