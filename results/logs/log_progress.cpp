#include "results/logs/log_progress.hpp"

#include "results/model/event_kinds.hpp"
#include "results/model/finding_ids.hpp"

namespace ncclbench::logs {

void Milestones::add(Role role) {
  ++started;
  if (role != Role::started && role != Role::began) ++connected;
  if (role == Role::progress) ++progress;
  if (role == Role::finished) ++finished;
}

bool was_recovered(const Signature& signature, const ProgressSince& progress_since) {
  const auto& [then, later, last, failed] = progress_since;
  // Ranks flush their output late, so a few steps may still be printed after the fatal error.
  constexpr std::uint64_t late_steps = 4;
  const bool worked_on = later.progress - then.progress > (failed ? late_steps : 0);
  // Often only rank 0's file shows any work.
  const bool all_well = !failed && last.progress + last.finished > 0;

  switch (signature.role) {
    case Role::until_started: return later.started > then.started || all_well;
    case Role::until_connected:
      return worked_on || (!failed && later.connected > then.connected) || (all_well && then.progress == 0) ||
             (all_well && last.finished > 0);
    case Role::suspect: return worked_on;
    case Role::hint: return worked_on || later.connected > then.connected;
    case Role::fatal_unless_progress: {
      if (worked_on || (!failed && later.finished > then.finished)) return true;
      if (failed || signature.kind == logged::exception) return false;
      // Other ranks connect while one has no memory, or a port is down.
      if (signature.kind.starts_with("rdma.") || signature.kind == ids::gpu_out_of_memory ||
          signature.kind == logged::unacknowledged)
        return false;
      // Peers hang up, and libraries print warnings, as a job that has done its work shuts down.
      return later.connected > then.connected || last.finished > 0;
    }
    default: return false;
  }
}

}  // namespace ncclbench::logs
