#pragma once

#include <string>
#include <vector>

#include "harness/inspect/host_inspection.hpp"
#include "harness/launcher/hostfile.hpp"

namespace ncclbench::inspect {

/// Runs `inspect` on all the hosts at once, through ssh. A host that fails gives a report with only a note.
std::vector<Report> inspect_hosts(const launcher::Hostfile& hostfile, InspectOptions options);

/// The same on the nodes of a Slurm job, through srun. Throws InputError where it does not run.
std::vector<Report> inspect_slurm_job(const std::string& id, InspectOptions options);

}  // namespace ncclbench::inspect
