#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "results/readers/external_run.hpp"

namespace ncclbench::readers {

/// What launchers say around the output of a benchmark that does not list its own ranks.
struct LaunchFacts {
  std::vector<ListedRank> ranks;
  std::optional<int> rank_count;
  std::optional<int> host_count;
  Settings versions;
  Settings settings;
};

/// Intel MPI's start-up lines, which come before the output. Returns whether this was one.
bool read_preamble(std::string_view text, LaunchFacts& facts);

/// Flux's event log, which comes after it. Returns whether this was the line that maps the tasks.
bool read_trailer(std::string_view text, LaunchFacts& facts);

/// Whether a launcher or the MPI library says here that the job died.
bool tells_of_abort(std::string_view text);

void describe_launch(Report& report, const LaunchFacts& facts);

}  // namespace ncclbench::readers
