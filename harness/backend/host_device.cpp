#include <sys/mman.h>

#include <cstring>
#include <stdexcept>
#include <utility>
#include <vector>

#include "harness/backend/device.hpp"
#include "kernels/host_kernels.hpp"

namespace ncclbench::backend {
namespace {

class HostDevice final : public Device {
 public:
  void activate() override {}
  void* stream() override { return nullptr; }
  bool idle() override { return true; }

  Buffer allocate(std::uint64_t bytes) override {
    void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
      throw std::runtime_error("cannot allocate " + format_size(bytes) + " of host memory");
    return {static_cast<std::byte*>(memory), [bytes](std::byte* start) { ::munmap(start, bytes); }};
  }

  void copy(void* to, const void* from, std::uint64_t bytes) override { std::memcpy(to, from, bytes); }

  void fill(const kernels::Pattern& pattern, kernels::Elements elements) override {
    kernels::fill_on_host(pattern, elements);
  }

  void check(const kernels::Pattern& pattern, kernels::Elements elements,
             std::uint64_t first_place) override {
    kernels::check_on_host(pattern, elements, first_place, found_);
  }

  kernels::Mismatches take_mismatches() override { return std::exchange(found_, {}); }

  void reserve_events(std::size_t count) override { events_.resize(count); }
  void record_event(std::size_t index) override { events_[index] = Clock::now(); }
  Seconds time_between(std::size_t first, std::size_t second) override {
    return events_[second] - events_[first];
  }

  void add_checkpoint() override {}
  std::size_t pending_checkpoints() override { return 0; }

  void begin_graph() override { no_graphs(); }
  void end_graph() override { no_graphs(); }
  void prepare_graph() override { no_graphs(); }
  void launch_graph() override { no_graphs(); }
  void discard_graph() override { no_graphs(); }

 private:
  [[noreturn]] static void no_graphs() { throw std::logic_error("graphs need CUDA buffers"); }

  kernels::Mismatches found_;
  std::vector<Clock::time_point> events_;
};

}  // namespace

std::unique_ptr<Device> make_host_device() { return std::make_unique<HostDevice>(); }

}  // namespace ncclbench::backend
