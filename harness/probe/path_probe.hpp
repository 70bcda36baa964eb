#pragma once

#include <vector>

#include "harness/control/directory.hpp"
#include "harness/control/server.hpp"
#include "results/model/report.hpp"

namespace ncclbench {

/// A path to be probed, and the process that answers at its far end. Probes go to the job's own processes
/// only.
struct Target {
  int process = 0;
  Path path;
};

/// Whether small and full-size packets pass, for all the targets at once. Drops those that have no route.
std::vector<Path> probe_reach(const Directory& directory, std::vector<Target> targets);

/// The target's path with the rate of one TCP stream added, as the receiver saw it after the start-up.
Path probe_rate(const Directory& directory, Target target, Seconds duration);

/// The far end of both.
void answer_probes(Services& services);

}  // namespace ncclbench
