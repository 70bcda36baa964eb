#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "results/model/report.hpp"

namespace ncclbench::readers {

// What the readers of other tools' output share.

/// One line of another tool's list of ranks.
struct ListedRank {
  int rank = 0;
  int group = 0;
  std::optional<int> pid;
  std::string host;
  std::optional<Gpu> gpu;
};

/// More is taken for a misread, so that one line cannot ask for any amount of memory.
inline constexpr int most_listed_ranks = 1 << 20;

/// Fills in a report's ranks, processes, hosts and rank count. There is always at least one process, to hold
/// versions and settings.
void set_ranks(Report& report, const std::vector<ListedRank>& listed);

/// The project's name for a collective as another tool spells it: "AllReduce", "all_reduce_perf_mpi",
/// "Bcast". One that ncclbench does not run keeps its own name, in lower case.
std::string collective_named(std::string_view spelling);

/// The project's name for a datatype: "float" for "MPI_FLOAT", "int8" for "char". Empty for any other word.
std::string datatype_named(std::string_view spelling);

/// "2.28.7" for 22807.
std::string nccl_version_named(int code);

/// Marks the run as failed, and keeps the first few lines that say so.
void record_failure(Report& report, Event event);

/// Adds the summary and the findings.
void conclude(Report& report);

}  // namespace ncclbench::readers
