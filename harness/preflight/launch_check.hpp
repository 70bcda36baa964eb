#pragma once

#include "results/launch/launch_line.hpp"
#include "results/model/report.hpp"
#include "results/support/units.hpp"

namespace ncclbench {

struct CheckedLaunch {
  Report report;    // with an error finding where the line cannot work
  LaunchLine line;  // fitted to the hosts
  Words command;
  bool ncclbench_everywhere = false;
};

/// Logs in to every host of the line at once, and checks all that mpiexec will need to run the command there.
/// An empty command means this program. `patience` is for a name and for a connection; a login gets twice
/// that.
CheckedLaunch check_launch(LaunchLine line, const Words& command, Seconds patience);

}  // namespace ncclbench
