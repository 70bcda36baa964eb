// Compares a device's kernels with the CPU reference, for every type and formula. It is here and not among
// the unit tests because this program goes to the machines that have a GPU.

#include <fmt/format.h>

#include "bench/micro/micro.hpp"
#include "kernels/host_kernels.hpp"
#include "results/common/names.hpp"

namespace ncclbench::micro {
namespace {

/// The run starts off a 16-byte boundary, has an odd length, and its indexes cross 2^32.
void compare_with_cpu_reference(backend::Device& device, const kernels::Pattern& pattern,
                                const std::string& title) {
  constexpr std::uint64_t count = 100'003;
  constexpr std::uint64_t first_index = (std::uint64_t{1} << 32) - count / 2;
  const auto element = static_cast<std::uint64_t>(pattern.bytes);
  const auto require = [&](bool holds, const char* otherwise) {
    if (!holds) throw std::runtime_error(fmt::format("{}: {}", title, otherwise));
  };

  // One element on each side must stay as it is.
  std::vector<std::byte> expected((count + 2) * element, std::byte{0x5a});
  const backend::Buffer buffer = device.allocate(expected.size());
  const kernels::Elements on_device{buffer.get() + element, count, first_index};
  std::vector<std::byte> actual(expected.size());
  device.copy(buffer.get(), expected.data(), expected.size());
  device.fill(pattern, on_device);
  device.copy(actual.data(), buffer.get(), actual.size());
  wait_for(device);
  kernels::fill_on_host(pattern, {expected.data() + element, count, first_index});
  require(actual == expected, "fill differs from the CPU reference");

  device.check(pattern, on_device, 0);
  require(device.take_mismatches().count == 0, "check finds fault with right values");

  for (const std::uint64_t place : {std::uint64_t{0}, count / 2, count - 1}) {
    expected[(place + 2) * element - 1] ^= std::byte{0x40};
  }
  device.copy(buffer.get(), expected.data(), expected.size());
  device.check(pattern, on_device, 7);
  const kernels::Mismatches found = device.take_mismatches();
  require(found.count == 3 && found.first == 7, "check misses or misplaces wrong values");
}

void check_against_cpu_reference(benchmark::State& state, backend::Device& device) {
  for ([[maybe_unused]] auto iteration : state) {
    for (const Datatype type : all_of<Datatype>()) {
      compare_with_cpu_reference(device, kernels::data_of_rank(type, 1, 3), std::string(name(type)));
      for (const Op op : all_of<Op>()) {
        for (const int ranks : {3, 4096}) {
          const std::string title = fmt::format("{} {} on {} ranks", name(type), name(op), ranks);
          compare_with_cpu_reference(device, kernels::reduction_input({type, op, ranks, 1}, 2), title);
          compare_with_cpu_reference(device, kernels::reduction_result({type, op, ranks, 1}), title);
        }
      }
    }
  }
}

}  // namespace

void register_cpu_reference_check(const std::string& memory, const DeviceMaker& make_device) {
  benchmark::RegisterBenchmark(
      ("twins/" + memory).c_str(),
      [=](benchmark::State& state) { check_against_cpu_reference(state, *make_device()); })
      ->Iterations(1)
      ->Unit(benchmark::kMillisecond);
}

}  // namespace ncclbench::micro
