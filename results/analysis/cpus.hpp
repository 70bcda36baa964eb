#pragma once

#include <map>
#include <vector>

#include "results/analysis/report_index.hpp"

namespace ncclbench::analysis {

/// The job's processes that may run on some of the same CPUs as one of them, that one included.
struct Neighbors {
  std::size_t processes = 0;
  std::size_t cpus = 0;                  // that they have between them
  std::size_t processes_on_machine = 0;  // whatever their binding
  double process_s = 0;                  // of CPU time

  bool crowded() const { return processes > cpus; }
};

/// By process index, for the processes whose binding is known.
std::map<int, Neighbors> neighbors_of_each(const ReportIndex& report_index);

/// Whether the job has more processes than CPUs anywhere. If so, the times say little about any one rank.
bool is_oversubscribed(const ReportIndex& report_index);

}  // namespace ncclbench::analysis
