#pragma once

#include <memory>
#include <string>
#include <vector>

#include "harness/runtime/context.hpp"

namespace ncclbench::accept {

/// What one process saw of its group's test.
struct GroupOutcome {
  std::string failure;
  bool crashed = false;
  std::string adapter;         // that NCCL says it used
  std::vector<Row> rows;       // the smallest size first, and the one to judge by last
  std::uint64_t segments = 0;  // of TCP, in a child process
  std::uint64_t retransmits = 0;
};

/// One process's part in one group's test. All of the group's processes make it together, which connects
/// them, and then measure together.
class GroupRun {
 public:
  virtual ~GroupRun() = default;
  virtual GroupOutcome measure() = 0;
};

/// These describe the whole job, so a subgroup's NCCL must not see them.
inline constexpr std::array whole_job_settings{"NCCL_GRAPH_FILE", "NCCL_COMM_ID"};

struct GroupRequest {
  std::vector<int> processes;
  std::uint64_t bytes = 0;
  bool over_network = false;  // even where NVLink reaches from one host to the other
  bool is_subgroup = true;    // one host or a pair, for which settings of the whole job may not hold
  std::map<int, std::string> adapters;  // by process: the one RDMA port that its NCCL may use
  int first_sender = 0;                 // of a pair under MPI, as a place in `processes`
  bool is_load = false;                 // one of many pairs that load an uplink together
};

/// NCCL runs in a child process, so that a hang or a crash fails only its group. MPI cannot, and there a hang
/// ends the job.
std::unique_ptr<GroupRun> start_group(runtime::Context& context, const GroupRequest& order);

/// With data going both ways at once, Open MPI's time on TCP jumps by a quarter as its handshakes fall, which
/// would hide a slow host. So under MPI a pair sends one way and then the other, and the slower counts.
Collective pair_collective(backend::BackendKind backend_kind);

/// The rows of a `GroupOutcome`.
std::vector<Row> measure_latency_and_bandwidth(measure::CommGroup& group, backend::BackendKind backend_kind,
                                               bool is_pair, int first_sender = 0);

/// Those of a pair that loads an uplink. The pairs' rates add up only if they all send the same way at the
/// same time, so each sends without a pause for as long as the others.
std::vector<Row> measure_under_load(measure::CommGroup& group, backend::BackendKind backend_kind,
                                    int sender = 0);

}  // namespace ncclbench::accept
