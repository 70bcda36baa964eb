// Times the program's own parts. Under mpiexec only the harness benchmarks run, and the first rank reports.

#include <fmt/format.h>

#include "bench/micro/micro.hpp"
#include "harness/backend/cuda.hpp"
#include "harness/backend/mpi_session.hpp"

namespace ncclbench::micro {
namespace {

class SilentReporter final : public benchmark::BenchmarkReporter {
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& /*runs*/) override {}
};

void register_for_device(const std::string& memory, const DeviceMaker& make_device) {
  register_cpu_reference_check(memory, make_device);
  register_kernel_speeds(memory, make_device);
}

/// Returns whether any benchmark matched the filter.
bool run_benchmarks(const backend::MpiSession& mpi) {
  if (mpi.size() > 1) {
    benchmark::ClearRegisteredBenchmarks();
    register_harness_overhead(mpi.rank(), mpi.size());
  } else {
    register_for_device("host", backend::make_host_device);
    if (backend::inspect_cuda().state == backend::CudaState::usable)
      register_for_device("cuda", [] { return backend::make_cuda_device(0); });
  }
  SilentReporter silence;
  return benchmark::RunSpecifiedBenchmarks(mpi.rank() == 0 ? nullptr : &silence) > 0;
}

}  // namespace
}  // namespace ncclbench::micro

int main(int argc, char** argv) {
  try {
    ncclbench::backend::MpiSession mpi;
    benchmark::Initialize(&argc, argv);
    const bool ran =
        !benchmark::ReportUnrecognizedArguments(argc, argv) && ncclbench::micro::run_benchmarks(mpi);
    mpi.finalize();
    return ran ? 0 : 2;
  } catch (const std::exception& error) {
    fmt::print(stderr, "ncclbench-micro: {}\n", error.what());
    return 1;
  }
}
