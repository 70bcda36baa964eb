#pragma once

#include <vector>

#include "harness/control/directory.hpp"
#include "harness/watch/observer.hpp"

namespace ncclbench {

// The questions that one watchdog puts to the others. Each uses short connections, a few at a time.

/// Hands the matter to the first earlier process that answers. False if none does: this one must then speak.
bool hand_over(const Directory& directory, Ending cause);

/// Every other process's observation. For one that gives none, the state says why.
std::vector<Observation> ask_everyone(const Directory& directory);

/// Has each host that answered probe its paths.
std::vector<Path> probe_from_everywhere(const Directory& directory, const Report& report);

/// Tells the processes that answered to end.
void dismiss(const Directory& directory, const std::vector<Observation>& observations);

/// The far end of `probe_from_everywhere`.
std::string probe_on_request(const Directory& directory, const std::string& request);

}  // namespace ncclbench
