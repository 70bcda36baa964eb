#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "harness/backend/backend.hpp"
#include "harness/backend/nccl_communicator.hpp"
#include "harness/bootstrap/bootstrap_group.hpp"
#include "harness/measure/sweep_config.hpp"
#include "harness/monitor/progress.hpp"

namespace ncclbench::measure {

/// One of this process's ranks.
struct LocalRank {
  int rank;      // in the group
  int job_rank;  // in the report
  std::unique_ptr<backend::Device> device;
  backend::Buffer input;
  backend::Buffer output;
};

/// The ranks that one thread drives.
struct ThreadContext {
  std::vector<LocalRank> local_ranks;
  std::unique_ptr<backend::Communicator> communicator;

  /// In place, both pointers are in the output buffer.
  std::vector<backend::BufferPair> operands(const backend::CollectiveArgs& operation, int misalignment) const;
};

/// The ranks that take part in the same collectives, as one process sees them. It owns this process's ranks
/// in the group, with their devices, buffers and communicators, and runs work on all of their threads at
/// once. Processes outside the group are never involved.
class CommGroup {
 public:
  CommGroup(bootstrap::BootstrapGroup local_ranks, int number, const backend::Backend& backend,
            monitor::Progress& published);

  // Each of these needs all of the group's processes.
  void connect(backend::NcclOptions options = {});  // MPI has no use for them
  void allocate(std::uint64_t largest_call, int misalignment, backend::Registration registration);
  void close();

  // These need no other process, and any thread may call them.
  void abort();

  /// For each of this process's ranks, whether its stream has work. Empty where there are no streams.
  std::vector<bool> busy_streams() const;

  /// Whether NCCL took every buffer that `allocate` asked it to register on this process.
  bool registered() const { return registered_; }

  int size() const {
    return static_cast<int>(bootstrap_group.processes().size()) * backend_.request.ranks_per_process();
  }
  std::uint64_t capacity() const { return capacity_; }
  const std::vector<ThreadContext>& threads() const { return threads_; }

  /// Whether calls wait their turn on the devices' queues.
  bool queues_calls() const { return backend_.choice.backend_kind == backend::BackendKind::nccl; }

  bool runs_on_gpu_streams() const {
    return queues_calls() && backend_.choice.memory == backend::MemoryKind::cuda;
  }

  /// Why the operation cannot be run here, or an empty string.
  std::string unsupported_reason(const backend::CollectiveArgs& operation) const;

  /// A seed that no earlier check has had. It is the same on every process of the group.
  std::uint32_t next_seed() { return ++seed_; }

  /// Runs the work for all thread contexts at once, each on its own thread.
  void on_each_thread(const std::function<void(ThreadContext&, std::size_t index)>& work);

  const bootstrap::BootstrapGroup bootstrap_group;
  const int id;
  monitor::Progress& progress;

 private:
  void connect_nccl(backend::NcclOptions options);
  void touch_pages(backend::Device& device, std::byte* buffer, std::uint64_t bytes);

  const backend::Backend& backend_;
  std::vector<ThreadContext> threads_;
  std::atomic<bool> connected_ = false;
  std::atomic<bool> closed_ = false;
  std::atomic<bool> registered_ = true;
  std::uint64_t capacity_ = 0;
  std::uint32_t seed_ = 0;
};

}  // namespace ncclbench::measure
