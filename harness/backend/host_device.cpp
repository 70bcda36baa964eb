#include <sys/mman.h>

#include <cstring>
#include <stdexcept>
#include <utility>
#include <vector>

#include "harness/backend/device.hpp"
#include "kernels/host_kernels.hpp"

namespace ncclbench {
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

  void fill(const Pattern& pattern, Elements elements) override { fill_on_host(pattern, elements); }

  void check(const Pattern& pattern, Elements elements, std::uint64_t first_place) override {
    check_on_host(pattern, elements, first_place, found_);
  }

  Mismatches take_mismatches() override { return std::exchange(found_, {}); }

  void reserve_marks(std::size_t count) override { marks_.resize(count); }
  void mark(std::size_t index) override { marks_[index] = Clock::now(); }
  Seconds time_between(std::size_t first, std::size_t second) override {
    return marks_[second] - marks_[first];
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

  Mismatches found_;
  std::vector<Clock::time_point> marks_;
};

}  // namespace

std::unique_ptr<Device> make_host_device() { return std::make_unique<HostDevice>(); }

}  // namespace ncclbench
