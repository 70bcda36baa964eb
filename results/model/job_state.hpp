#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "results/model/process.hpp"

namespace ncclbench {

// Where the ranks of a job stand. Flight Recorder dumps, RAS reports, stacks, `inspect` and the watchdog each
// fill in what they know.

enum class CallState {
  pending,
  finished,
  retired,  // it has finished or failed: Gloo records no more than that
};

constexpr std::array<std::string_view, 3> names_of(CallState /*tag*/) {
  return {"pending", "finished", "retired"};
}

/// One collective, send or receive of one rank.
struct Call {
  std::string group;
  std::uint64_t sequence = 0;  // among the group's collectives, or among its sends and receives
  std::string operation;       // all_reduce, send, ...; empty where RAS shows that the rank has not made it
  std::string tensors;         // what all ranks must agree on, such as "4096 Float"
  std::optional<int> peer;     // of a send or receive, as a rank of the group
  CallState state = CallState::pending;
  std::string code;                  // the user's line that made it
  std::optional<double> launched_s;  // since 1970
  std::optional<double> timeout_s;
};

/// How many of a group's collectives a rank has launched and finished.
struct GroupProgress {
  std::string group;  // empty where a dump has the counts but not the name
  std::optional<std::uint64_t> launched;
  std::optional<std::uint64_t> finished;
};

/// What a rank's main thread does.
enum class Activity {
  unknown,
  collective,     // it is inside a call of torch.distributed
  synchronizing,  // it waits for the backward pass or for its GPU, either of which may wait for a collective
  other,          // it is in other code, which on a GPU may still wait for a collective
  host,           // it waits for no rank: it loads data, reads a file, or has an idle GPU
};

constexpr std::array<std::string_view, 5> names_of(Activity /*tag*/) {
  return {"unknown", "collective", "synchronizing", "other", "host"};
}

// Values of `RankState::kernel_wait` that name no function of the kernel.
inline constexpr std::string_view running_thread = "running";
inline constexpr std::string_view stopped_thread = "stopped";

struct RankState {
  std::optional<int> rank;
  std::string host;
  std::optional<int> pid;
  std::string source;  // the file that says most about it
  Contact contact = Contact::not_asked;
  std::string contact_detail;  // how it is known to be frozen, gone or out of reach
  bool timed_out = false;      // its log says that it waited in vain

  // From a dump or a RAS report.
  bool has_dump = false;
  std::vector<GroupProgress> groups;
  std::vector<Call> calls;   // its latest finished calls and its oldest pending ones, in the order of launch
  std::string unusual_call;  // a recent call that broke with the order in which it had made them before
  std::optional<double> last_call_age_s;  // when the dump was written
  std::optional<int> unnamed_ranks;       // it stands for this many ranks, which a RAS report only counts

  // From stacks and samples.
  Activity activity = Activity::unknown;
  std::string operation;           // the collective, or what the host does
  std::string code;                // the user's line
  std::vector<std::string> stack;  // of the main thread, innermost first
  std::string kernel_wait;         // where that thread sleeps in the kernel
  bool busy = false;               // between samples its stack changed, or it read or wrote
  std::optional<double>
      idle_s;  // since its data moved: 0 if it did while watched, unknown where no counter shows it
};

/// A process group of PyTorch, or a communicator of NCCL.
struct ProcessGroup {
  std::string name;
  std::string description;
  std::string library;     // nccl, gloo, ...; empty where only its launches are counted
  std::vector<int> ranks;  // in the group's order; empty where they follow only from the ranks' own records
};

enum class Movement { unknown, moving, still };

constexpr std::array<std::string_view, 3> names_of(Movement /*tag*/) {
  return {"unknown", "moving", "still"};
}

struct JobState {
  Movement movement = Movement::unknown;
  std::optional<int> size;
  std::optional<bool> uses_gpus;
  std::vector<ProcessGroup> groups;
  std::vector<RankState> ranks;
};

bool most_ranks_are_busy(const JobState& job);

/// Adds what another source knows of the same job. Ranks are joined by their number, or by host and pid.
void merge(JobState& job, JobState more);

}  // namespace ncclbench
