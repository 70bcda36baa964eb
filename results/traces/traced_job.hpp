#pragma once

#include "results/traces/read_trace.hpp"

namespace ncclbench::traces {

/// A training job, as its ranks' traces show it.
struct TracedJob {
  Trace trace;  // of the lowest rank. Its kinds are numbered as `workload.sizes` are
  Workload workload;
  std::vector<std::string> notes;
};

/// Reads files and directories of one job's traces. Several of one rank follow each other. Throws InputError.
TracedJob read_traced_job(const std::vector<std::string>& paths, const Heartbeat& heartbeat = {});

TracedJob traced_job_of(Trace trace);

}  // namespace ncclbench::traces
