#include "harness/backend/cuda.hpp"
#include "harness/backend/with_cuda/checked.hpp"

namespace ncclbench::backend {
namespace {

std::string cuda_version_text(int code) {
  return code == 0 ? "" : fmt::format("{}.{}", code / 1000, code % 1000 / 10);
}

CudaState state_after(cudaError_t result, int driver_version) {
  switch (result) {
    case cudaSuccess: return CudaState::usable;
    // CUDA says "insufficient" where there is no driver at all, too.
    case cudaErrorInsufficientDriver:
      return driver_version == 0 ? CudaState::no_driver : CudaState::driver_too_old;
    case cudaErrorStubLibrary: return CudaState::no_driver;
    case cudaErrorSystemDriverMismatch:
    case cudaErrorCompatNotSupportedOnDevice: return CudaState::driver_too_old;
    case cudaErrorNoDevice: return CudaState::no_device;
    case cudaErrorSystemNotReady: return CudaState::fabric_not_ready;
    default: return CudaState::broken;
  }
}

/// As nvidia-smi writes it.
std::string uuid_text(const cudaUUID_t& uuid) {
  std::string text = "GPU";
  for (std::size_t i = 0; i < sizeof uuid.bytes; ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += fmt::format("{:02x}", static_cast<unsigned char>(uuid.bytes[i]));
  }
  return text;
}

}  // namespace

CudaInstallation inspect_cuda() {
  int driver = 0;
  int count = 0;
  cudaDriverGetVersion(&driver);
  const cudaError_t result = cudaGetDeviceCount(&count);
  return {.state = state_after(result, driver),
          .error = result == cudaSuccess ? "" : cudaGetErrorString(result),
          .runtime_version = cuda_version_text(CUDART_VERSION),
          .driver_version = cuda_version_text(driver),
          .gpu_count = result == cudaSuccess ? count : 0};
}

Gpu describe_gpu(int index) {
  cudaDeviceProp gpu{};
  NCCLBENCH_CUDA(cudaGetDeviceProperties, &gpu, index);
  return {
      .index = index,
      .name = gpu.name,
      .uuid = uuid_text(gpu.uuid),
      .pci_address = fmt::format("{:04x}:{:02x}:{:02x}.0", gpu.pciDomainID, gpu.pciBusID, gpu.pciDeviceID),
      .memory_bytes = gpu.totalGlobalMem,
      .compute_capability = 10 * gpu.major + gpu.minor};
}

std::uint64_t free_gpu_memory(int index) {
  std::size_t free = 0;
  std::size_t total = 0;
  NCCLBENCH_CUDA(cudaSetDevice, index);
  NCCLBENCH_CUDA(cudaMemGetInfo, &free, &total);
  return free;
}

}  // namespace ncclbench::backend
