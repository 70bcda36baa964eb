#pragma once

#include "results/launch/launch_line.hpp"
#include "results/model/report.hpp"
#include "results/support/units.hpp"

namespace ncclbench {

struct PreflightOptions {
  LaunchLine line;
  Words command;        // empty for this program
  Words backend_flags;  // for this program, under mpiexec
  bool probes = true;
  Seconds patience{5};
};

/// Checks the launch and, where nothing stands in its way, tries it and checks the networks. The report has a
/// `launch_line` only where that line has been seen to start on every host.
Report preflight(const PreflightOptions& options);

}  // namespace ncclbench
