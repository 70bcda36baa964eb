#pragma once

#include <functional>
#include <memory>

#include "kernels/pattern.hpp"
#include "results/common/units.hpp"

namespace ncclbench::backend {

using Buffer = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

/// The memory and the work queue of one rank: a GPU with its CUDA stream, or host memory. It allocates, fills
/// and checks buffers, and records events for timing. On a GPU the work is queued and runs in order; on the
/// host it is done at once.
class Device {
 public:
  virtual ~Device() = default;

  /// Makes this the calling thread's device.
  virtual void activate() = 0;

  /// The CUDA stream that the work is queued on, or null on the host.
  virtual void* stream() = 0;

  /// Whether the queued work is done. Never blocks, so that the caller can look for errors meanwhile.
  virtual bool idle() = 0;

  virtual Buffer allocate(std::uint64_t bytes) = 0;
  virtual void copy(void* to, const void* from, std::uint64_t bytes) = 0;

  virtual void fill(const kernels::Pattern& pattern, kernels::Elements elements) = 0;
  virtual void check(const kernels::Pattern& pattern, kernels::Elements elements,
                     std::uint64_t first_place) = 0;

  /// What the checks since the last call have found. Waits for them.
  virtual kernels::Mismatches take_mismatches() = 0;

  /// An event is a point in time on the queue. `time_between` needs an idle device.
  virtual void reserve_events(std::size_t count) = 0;
  virtual void record_event(std::size_t index) = 0;
  virtual Seconds time_between(std::size_t first, std::size_t second) = 0;

  /// A checkpoint is a point on the queue that tells how far the device has got. The second call counts those
  /// that it has not reached yet, and never blocks.
  virtual void add_checkpoint() = 0;
  virtual std::size_t pending_checkpoints() = 0;

  /// The work queued between the first two calls becomes a CUDA graph. A thread with several devices takes
  /// each step on all of them before the next, and NCCL cannot close until the graph is discarded.
  virtual void begin_graph() = 0;
  virtual void end_graph() = 0;
  virtual void prepare_graph() = 0;
  virtual void launch_graph() = 0;
  virtual void discard_graph() = 0;
};

std::unique_ptr<Device> make_host_device();

}  // namespace ncclbench::backend
