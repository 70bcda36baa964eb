#include "harness/backend/backend.hpp"

#include <fmt/format.h>

#include "harness/backend/cuda.hpp"
#include "harness/backend/mpi_session.hpp"
#include "harness/probe/memory.hpp"
#include "results/support/text.hpp"

namespace ncclbench {
namespace {

void require_usable(const CudaInstallation& cuda) {
  const std::string hardware = has_nvidia_hardware() ? "the machine has an NVIDIA GPU, but " : "";
  const char* shown = std::getenv("CUDA_VISIBLE_DEVICES");
  switch (cuda.state) {
    case CudaState::usable: return;
    case CudaState::not_built:
      throw InputError(
          hardware + cuda.error +
          ". Install the CUDA Toolkit and build again with -DNCCLBENCH_CUDA=ON, or measure host memory "
          "with --backend mpi");
    case CudaState::no_driver:
      throw SetupError("container.no-gpu", hardware + "there is no CUDA driver (libcuda.so.1)");
    case CudaState::no_device:
      throw SetupError("container.no-gpu",
                       hardware + "CUDA finds no device" +
                           (shown != nullptr ? fmt::format(" with CUDA_VISIBLE_DEVICES={}", shown) : ""));
    case CudaState::driver_too_old:
      throw SetupError("gpu.driver-mismatch",
                       fmt::format("{}: the driver offers CUDA {}, and this build needs {}", cuda.error,
                                   cuda.driver_version, cuda.runtime_version));
    case CudaState::fabric_not_ready: throw SetupError("gpu.fabric-manager", "CUDA error 802: " + cuda.error);
    case CudaState::broken: throw SetupError("gpu.hardware", "CUDA cannot start: " + cuda.error);
  }
}

}  // namespace

void Backend::load_library(Process& self) {
  if (choice.mover == Mover::mpi) {
    if (!request.nccl_library.empty()) throw InputError("--nccl-lib makes no sense with --backend mpi");
    if (choice.memory == Memory::cuda && mpi_lacks_cuda()) {
      throw InputError(mpi_version() +
                       " was built without CUDA support. Use a CUDA-aware MPI, or --backend nccl");
    }
    return;
  }
  try {
    nccl_.emplace(request.nccl_library);
  } catch (const InputError& error) {
    if (!request.nccl_library.empty()) throw;
    throw SetupError("launch.library-missing", error.what());
  }
  self.versions["nccl"] = nccl_->version_text();
  self.nccl_library = nccl_->path;
  nccl_algorithms_ = value_of(self.settings, "NCCL_ALGO");
  if (choice.memory == Memory::host && nccl_->needs_gpu) {
    throw InputError("NCCL cannot use host buffers. Use --buffers cuda, or --backend mpi");
  }
}

void Backend::take_gpus(Process& self, int local_index) {
  if (choice.memory == Memory::host) return;
  const CudaInstallation cuda = inspect_cuda();
  if (!cuda.runtime_version.empty()) self.versions["cuda_runtime"] = cuda.runtime_version;
  if (!cuda.driver_version.empty()) self.versions["cuda_driver"] = cuda.driver_version;
  require_usable(cuda);
  gpus_ = choose_gpus(request, local_index, cuda.gpu_count);
  for (const int gpu : gpus_) self.gpus.push_back(describe_gpu(gpu));
}

std::unique_ptr<Device> Backend::make_device(std::size_t member) const {
  return choice.memory == Memory::cuda ? make_cuda_device(gpus_.at(member)) : make_host_device();
}

std::uint64_t Backend::free_memory() const {
  if (choice.memory == Memory::host) return available_host_memory();
  std::uint64_t least = ~std::uint64_t{0};
  for (const int gpu : gpus_) least = std::min(least, free_gpu_memory(gpu));
  return least;
}

}  // namespace ncclbench
