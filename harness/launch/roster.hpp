#pragma once

#include <string>
#include <vector>

#include "harness/control/control.hpp"
#include "results/model/report.hpp"

namespace ncclbench {

/// Where a process stands among the others.
struct Placement {
  std::string host;  // a name that no other network stack of the job has
  bool first_on_host = true;
  int local_index = 0;  // among the processes that see the same host name and so, as a rule, the same GPUs
  int sharing_machine = 1;  // processes that share this one's memory
};

/// Every process must call it.
Placement find_placement(const Team& everyone, const Host& own);

/// Numbers the processes and their ranks, with nothing known of them yet.
void enter_blank_processes(Report& report, int processes, int ranks_each);

/// Gives the report every process's and host's facts. Every process must call it.
void gather_roster(Report& report, const Team& everyone, const Process& own, const Host* host_to_describe);

}  // namespace ncclbench
