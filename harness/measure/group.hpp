#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "harness/backend/backend.hpp"
#include "harness/backend/nccl_communicator.hpp"
#include "harness/control/control.hpp"
#include "harness/measure/plan.hpp"
#include "harness/watch/progress.hpp"

namespace ncclbench {

/// One of this process's ranks.
struct Member {
  int rank;      // in the group
  int job_rank;  // in the report
  std::unique_ptr<Device> device;
  Buffer input;
  Buffer output;
};

/// The ranks that one thread drives.
struct Lane {
  std::vector<Member> members;
  std::unique_ptr<Communicator> communicator;

  /// In place, both pointers are in the output buffer.
  std::vector<Operands> operands(const Operation& operation, int misalignment) const;
};

/// Ranks that take part in the same collectives. The processes outside it are never involved.
class Group {
 public:
  Group(Team members, int number, const Backend& backend, Progress& published);

  // Each of these needs all of the group's processes.
  void connect(NcclOptions options = {});  // MPI has no use for them
  void allocate(std::uint64_t largest_call, int misalignment, Registration registration);
  void close();

  // These need no other process, and any thread may call them.
  void abort();

  /// For each of this process's ranks, whether its stream has work. Empty where there are no streams.
  std::vector<bool> busy_streams() const;

  /// Whether NCCL took every buffer that `allocate` asked it to register on this process.
  bool registered() const { return registered_; }

  int size() const {
    return static_cast<int>(team.processes().size()) * backend_.request.ranks_per_process();
  }
  std::uint64_t capacity() const { return capacity_; }
  const std::vector<Lane>& lanes() const { return lanes_; }

  /// Whether calls wait their turn on the devices' queues.
  bool queues_calls() const { return backend_.choice.mover == Mover::nccl; }

  bool runs_on_gpu_streams() const { return queues_calls() && backend_.choice.memory == Memory::cuda; }

  /// Why the operation cannot be run here, or an empty string.
  std::string lack_for(const Operation& operation) const;

  /// A seed that no earlier check has had. It is the same on every process of the group.
  std::uint32_t next_seed() { return ++seed_; }

  /// Runs the work for all lanes at once, each on its own thread.
  void on_each_lane(const std::function<void(Lane&, std::size_t index)>& work);

  const Team team;
  const int id;
  Progress& progress;

 private:
  void connect_nccl(NcclOptions options);
  void touch_pages(Device& device, std::byte* buffer, std::uint64_t bytes);

  const Backend& backend_;
  std::vector<Lane> lanes_;
  std::atomic<bool> connected_ = false;
  std::atomic<bool> closed_ = false;
  std::atomic<bool> registered_ = true;
  std::uint64_t capacity_ = 0;
  std::uint32_t seed_ = 0;
};

}  // namespace ncclbench
