#pragma once

#include "harness/launcher/mpiexec_command.hpp"
#include "results/common/units.hpp"
#include "results/model/report.hpp"

namespace ncclbench::launcher {

struct CheckedLaunch {
  Report report;        // with an error finding where the line cannot work
  MpiexecCommand line;  // fitted to the hosts
  Argv command;
  bool ncclbench_everywhere = false;
};

/// Logs in to every host of the line at once, and checks all that mpiexec will need to run the command there.
/// An empty command means this program. `timeout` is for a name and for a connection; a login gets twice
/// that.
CheckedLaunch check_launch(MpiexecCommand line, const Argv& command, Seconds timeout);

}  // namespace ncclbench::launcher
