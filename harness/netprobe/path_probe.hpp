#pragma once

#include <vector>

#include "harness/bootstrap/address_book.hpp"
#include "harness/bootstrap/server.hpp"
#include "results/model/report.hpp"

namespace ncclbench::netprobe {

/// A path to be probed, and the process that answers at its far end. Probes go to the job's own processes
/// only.
struct Target {
  int process = 0;
  ProbeResult path;
};

/// Whether small and full-size packets pass, for all the targets at once. Drops those that have no route.
std::vector<ProbeResult> probe_reach(const bootstrap::AddressBook& address_book, std::vector<Target> targets);

/// The target's path with the rate of one TCP stream added, as the receiver saw it after the start-up.
ProbeResult probe_rate(const bootstrap::AddressBook& address_book, Target target, Seconds duration);

/// The far end of both.
void answer_probes(bootstrap::RequestHandlers& handlers);

}  // namespace ncclbench::netprobe
