#include "harness/backend/cuda.hpp"

#include <stdexcept>

namespace ncclbench::backend {
namespace {

constexpr const char* not_built = "this ncclbench was built without CUDA";

}  // namespace

CudaInstallation inspect_cuda() { return {.state = CudaState::not_built, .error = not_built}; }

// There is no GPU to give these the index of.
Gpu describe_gpu(int /*index*/) { throw std::logic_error(not_built); }
std::uint64_t free_gpu_memory(int /*index*/) { throw std::logic_error(not_built); }
std::unique_ptr<Device> make_cuda_device(int /*index*/) { throw std::logic_error(not_built); }

void begin_profiler_range(const std::string& /*title*/) {}
void end_profiler_range() {}

}  // namespace ncclbench::backend
