#pragma once

#include "harness/launcher/mpiexec_command.hpp"
#include "results/common/units.hpp"
#include "results/model/report.hpp"

namespace ncclbench::doctor {

struct PreflightOptions {
  launcher::MpiexecCommand line;
  Argv command;        // empty for this program
  Argv backend_flags;  // for this program, under mpiexec
  bool probes = true;
  Seconds timeout{5};
};

/// Checks the launch and, where nothing stands in its way, tries it and checks the networks. The report has a
/// `launch_line` only where that line has been seen to start on every host.
Report preflight(const PreflightOptions& options);

}  // namespace ncclbench::doctor
