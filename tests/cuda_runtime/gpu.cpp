// GPUs and errors.

#include "tests/cuda_runtime/gpu.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <string>
#include <utility>

#include "tests/cuda_runtime/settings.hpp"

namespace emulated_cuda {
namespace {

constexpr int compute_capability_major = 9;
constexpr int multiprocessors = 2;

struct ErrorText {
  cudaError_t error;
  const char* name;
  const char* description;  // as CUDA words it, since the product's rules read it
};

ErrorText text_of(cudaError_t error) {
  static constexpr std::array<ErrorText, 13> texts{{
      {cudaSuccess, "cudaSuccess", "no error"},
      {cudaErrorInvalidValue, "cudaErrorInvalidValue", "invalid argument"},
      {cudaErrorMemoryAllocation, "cudaErrorMemoryAllocation", "out of memory"},
      {cudaErrorInvalidConfiguration, "cudaErrorInvalidConfiguration", "invalid configuration argument"},
      {cudaErrorNoDevice, "cudaErrorNoDevice", "no CUDA-capable device is detected"},
      {cudaErrorInvalidDevice, "cudaErrorInvalidDevice", "invalid device ordinal"},
      {cudaErrorECCUncorrectable, "cudaErrorECCUncorrectable", "uncorrectable ECC error encountered"},
      {cudaErrorInvalidResourceHandle, "cudaErrorInvalidResourceHandle", "invalid resource handle"},
      {cudaErrorIllegalState, "cudaErrorIllegalState",
       "the operation cannot be performed in the present state"},
      {cudaErrorNotReady, "cudaErrorNotReady", "device not ready"},
      {cudaErrorStreamCaptureUnsupported, "cudaErrorStreamCaptureUnsupported",
       "operation not permitted when stream is capturing"},
      {cudaErrorStreamCaptureInvalidated, "cudaErrorStreamCaptureInvalidated",
       "operation failed due to a previous error during capture"},
      {cudaErrorCapturedEvent, "cudaErrorCapturedEvent",
       "operation not permitted on an event last recorded in a capturing stream"},
  }};
  const auto* found = std::ranges::find(texts, error, &ErrorText::error);
  return found != texts.end() ? *found : ErrorText{error, "cudaErrorUnknown", "unknown error"};
}

}  // namespace

cudaUUID_t Gpu::uuid() const {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  const std::hash<std::string> hash;
  const std::array<std::uint64_t, 2> halves{hash(host.data()), hash(std::to_string(number) + host.data())};
  cudaUUID_t uuid{};
  std::memcpy(&uuid, halves.data(), sizeof uuid);
  return uuid;
}

bool Gpu::begin_launch() {
  const Fault& fault = settings().fault;
  if (++launches != fault.launch || fault.gpu.value_or(number) != number) return true;
  while (fault.kind == FaultKind::stop) ::pause();
  if (fault.kind == FaultKind::ecc) sticky_error = cudaErrorECCUncorrectable;
  return sticky_error == cudaSuccess;
}

ThreadState& thread_state() {
  thread_local ThreadState state;
  return state;
}

Gpu* find_gpu(int device) {
  // Never destroyed, since a stream's thread may outlive main.
  static std::vector<Gpu>* const gpus = [] {
    const std::vector<int>& numbers = settings().visible_gpus;
    auto* made = new std::vector<Gpu>(numbers.size());
    for (std::size_t i = 0; i < numbers.size(); ++i) (*made)[i].number = numbers[i];
    return made;
  }();
  return device >= 0 && device < std::ssize(*gpus) ? &(*gpus)[static_cast<std::size_t>(device)] : nullptr;
}

cudaError_t report(cudaError_t result) {
  if (result != cudaSuccess) thread_state().last_error = result;
  return result;
}

extern "C" {

cudaError_t cudaGetLastError() { return std::exchange(thread_state().last_error, cudaSuccess); }
const char* cudaGetErrorName(cudaError_t error) { return text_of(error).name; }
const char* cudaGetErrorString(cudaError_t error) { return text_of(error).description; }

cudaError_t cudaDriverGetVersion(int* driverVersion) {
  *driverVersion = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = static_cast<int>(settings().visible_gpus.size());
  return report(*count > 0 ? cudaSuccess : cudaErrorNoDevice);
}

cudaError_t cudaSetDevice(int device) {
  if (find_gpu(device) == nullptr) return report(cudaErrorInvalidDevice);
  thread_state().device = device;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop, int device) {
  const Gpu* gpu = find_gpu(device);
  if (gpu == nullptr) return report(cudaErrorInvalidDevice);
  *prop = {};
  std::snprintf(prop->name, sizeof prop->name, "Emulated GPU");
  prop->uuid = gpu->uuid();
  prop->totalGlobalMem = settings().memory_bytes;
  prop->major = compute_capability_major;
  prop->multiProcessorCount = multiprocessors;
  prop->pciBusID = gpu->pci_bus();
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attr, int device) {
  if (find_gpu(device) == nullptr) return report(cudaErrorInvalidDevice);
  *value = attr == cudaDevAttrMultiProcessorCount      ? multiprocessors
           : attr == cudaDevAttrComputeCapabilityMajor ? compute_capability_major
                                                       : 0;
  return cudaSuccess;
}
}

}  // namespace emulated_cuda
