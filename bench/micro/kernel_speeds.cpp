// Fill and check against a plain copy of the same buffer, which is timed in turn with them.

#include <fmt/format.h>

#include "bench/micro/micro.hpp"
#include "results/common/statistics.hpp"

namespace ncclbench::micro {
namespace {

enum class Kernel { fill, check };

template <class Work>
double seconds_on(backend::Device& device, Work&& work) {
  const auto start = Clock::now();
  work();
  wait_for(device);
  return Seconds(Clock::now() - start).count();
}

void time_kernel(benchmark::State& state, backend::Device& device, Kernel kernel, Datatype type) {
  const std::uint64_t bytes = device.stream() != nullptr ? GiB : 256 * MiB;  // beyond every cache
  const backend::Buffer buffer = device.allocate(bytes);
  const backend::Buffer copy = device.allocate(bytes);
  const kernels::Elements elements{buffer.get(), bytes / size_of(type), 0};
  const kernels::Reduction sum{type, Op::sum, static_cast<int>(state.range(0)), 1};
  const kernels::Pattern pattern =
      kernel == Kernel::fill ? kernels::reduction_input(sum, 1) : kernels::reduction_result(sum);
  device.fill(pattern, elements);
  seconds_on(device, [&] { device.copy(copy.get(), buffer.get(), bytes); });

  std::vector<double> shares;
  for ([[maybe_unused]] auto iteration : state) {
    const double copying = seconds_on(device, [&] { device.copy(copy.get(), buffer.get(), bytes); });
    const double own = seconds_on(device, [&] {
      kernel == Kernel::fill ? device.fill(pattern, elements) : device.check(pattern, elements, 0);
    });
    state.SetIterationTime(own);
    shares.push_back(copying / own);
  }
  if (device.take_mismatches().count > 0) throw std::runtime_error("check finds fault with what fill wrote");
  state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(bytes));
  state.counters["percent_of_copy"] = 100 * median(shares);
}

}  // namespace

void register_kernel_speeds(const std::string& memory, const DeviceMaker& make_device) {
  for (const Datatype type : {Datatype::float32, Datatype::bfloat16, Datatype::int8, Datatype::float64}) {
    for (const Kernel kernel : {Kernel::fill, Kernel::check}) {
      const std::string title =
          fmt::format("kernels/{}/{}/{}", memory, name(type), kernel == Kernel::fill ? "fill" : "check");
      auto* registered = benchmark::RegisterBenchmark(
          title.c_str(), [=](benchmark::State& state) { time_kernel(state, *make_device(), kernel, type); });
      registered->ArgName("ranks")->Arg(2)->Iterations(9)->UseManualTime()->Unit(benchmark::kMillisecond);
      if (type == Datatype::float32) registered->Arg(16384);
    }
  }
}

}  // namespace ncclbench::micro
