#pragma once

#include "results/model/collective.hpp"
#include "results/traces/traced_job.hpp"

namespace ncclbench::traces {

/// One of a workload's sizes, as it is replayed.
struct ReplayedCall {
  Collective collective = Collective::all_reduce;
  Datatype datatype = Datatype::float32;
  std::uint64_t bytes = 0;  // of the larger buffer
  Layout layout;
};

/// What the ranks of a replay do.
struct ReplaySchedule {
  std::vector<ReplayedCall> calls;   // one for each of `Workload::sizes`, which says whether it is skipped
  std::vector<std::uint32_t> order;  // places in `calls`
  double steps = 1;                  // that the order covers
};

/// The groups that stand for a traced layout in a job of `ranks`. Neighbors, as in tensor parallelism, stay
/// as many as fit; groups across them take up the rest.
Layout map_layout(Layout traced, int traced_ranks, int ranks);

/// Records in the job what cannot be replayed, and how groups are mapped. A dry run has no rank count.
ReplaySchedule plan_replay(TracedJob& job, std::optional<int> ranks);

}  // namespace ncclbench::traces
