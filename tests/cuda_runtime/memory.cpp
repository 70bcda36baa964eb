#include "tests/cuda_runtime/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>

#include "tests/cuda_runtime/settings.hpp"
#include "tests/cuda_runtime/stream.hpp"

namespace emulated_cuda {
namespace {

/// -1 without protection keys, which pkey_mprotect takes to mean none.
const int gpu_memory_key = ::pkey_alloc(0, PKEY_DISABLE_ACCESS);

struct AllocationTable {
  std::mutex mutex;
  std::map<const void*, Allocation> by_start;
};

AllocationTable& allocation_table() {
  static auto* const table = new AllocationTable;
  return *table;
}

std::size_t page_bytes() { return static_cast<std::size_t>(::getpagesize()); }
std::size_t whole_pages(std::size_t bytes) {
  return (bytes + page_bytes() - 1) / page_bytes() * page_bytes();
}

/// An inaccessible page follows the memory, and its start is not zero, as on a GPU that has been used before.
cudaError_t allocate(void** pointer, std::size_t bytes, bool on_gpu) {
  *pointer = nullptr;
  Gpu* gpu = find_gpu(thread_state().device);
  if (gpu == nullptr) return cudaErrorNoDevice;
  if (thread_state().forbids_unsafe_calls()) return cudaErrorStreamCaptureUnsupported;
  if (gpu->sticky_error != cudaSuccess || bytes == 0) return gpu->sticky_error;
  if (on_gpu && bytes > settings().memory_bytes - gpu->allocated_bytes) return cudaErrorMemoryAllocation;

  const std::size_t usable = whole_pages(bytes);
  void* start = ::mmap(nullptr, usable + page_bytes(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED || ::mprotect(start, usable, PROT_READ | PROT_WRITE) != 0)
    return cudaErrorMemoryAllocation;
  std::memset(start, 0xa5, std::min(usable, 16 * page_bytes()));
  if (on_gpu) {
    ::pkey_mprotect(start, usable, PROT_READ | PROT_WRITE, gpu_memory_key);
    gpu->allocated_bytes += bytes;
  }
  add_allocation({static_cast<std::byte*>(start), bytes, on_gpu ? gpu : nullptr});
  *pointer = start;
  return cudaSuccess;
}

/// Waits for the GPU, as CUDA does.
cudaError_t release(void* pointer, bool on_gpu) {
  if (thread_state().forbids_unsafe_calls()) return cudaErrorStreamCaptureUnsupported;
  if (pointer == nullptr) return cudaSuccess;
  const std::optional<Allocation> allocation = find_allocation(pointer);
  if (!allocation || allocation->start != pointer || (allocation->gpu != nullptr) != on_gpu)
    return cudaErrorInvalidValue;
  Gpu& gpu = on_gpu ? *allocation->gpu : *find_gpu(thread_state().device);
  synchronize_gpu(gpu);
  remove_allocation(pointer);
  ::munmap(pointer, whole_pages(allocation->bytes) + page_bytes());
  if (on_gpu) gpu.allocated_bytes -= allocation->bytes;
  return gpu.sticky_error;
}

bool overruns(const std::optional<Allocation>& allocation, const void* start, std::size_t bytes) {
  return allocation && static_cast<const std::byte*>(start) + bytes > allocation->start + allocation->bytes;
}

}  // namespace

void add_allocation(const Allocation& allocation) {
  const std::scoped_lock lock(allocation_table().mutex);
  allocation_table().by_start.insert_or_assign(allocation.start, allocation);
}

void remove_allocation(const void* start) {
  const std::scoped_lock lock(allocation_table().mutex);
  allocation_table().by_start.erase(start);
}

std::optional<Allocation> find_allocation(const void* address) {
  const std::scoped_lock lock(allocation_table().mutex);
  const auto next = allocation_table().by_start.upper_bound(address);
  if (next == allocation_table().by_start.begin()) return std::nullopt;
  const Allocation& allocation = std::prev(next)->second;
  return overruns(allocation, address, 1) ? std::nullopt : std::optional(allocation);
}

void allow_access_to_gpu_memory() {
  if (gpu_memory_key >= 0) ::pkey_set(gpu_memory_key, 0);
}

extern "C" {

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  const Gpu* gpu = find_gpu(thread_state().device);
  if (gpu == nullptr) return report(cudaErrorNoDevice);
  *total = settings().memory_bytes;
  *free = *total - gpu->allocated_bytes;
  return report(gpu->sticky_error);
}

cudaError_t cudaMalloc(void** devPtr, std::size_t size) { return report(allocate(devPtr, size, true)); }
cudaError_t cudaMallocHost(void** ptr, std::size_t size) { return report(allocate(ptr, size, false)); }
cudaError_t cudaFree(void* devPtr) { return report(release(devPtr, true)); }
cudaError_t cudaFreeHost(void* ptr) { return report(release(ptr, false)); }

/// A pageable source is staged before the call returns, and a copy to pageable memory waits for the stream.
cudaError_t cudaMemcpyAsync(void* dst, const void* src, std::size_t count, cudaMemcpyKind /*kind*/,
                            cudaStream_t stream) {
  if (count == 0) return cudaSuccess;
  CUstream_st& queue = stream_of(stream);
  const std::optional<Allocation> target = find_allocation(dst);
  const std::optional<Allocation> source = find_allocation(src);
  if (overruns(target, dst, count) || overruns(source, src, count)) return report(cudaErrorInvalidValue);

  StreamOperation copy = [=] { std::memmove(dst, src, count); };
  if (!source && queue.capture == nullptr) {
    const auto* first = static_cast<const std::byte*>(src);
    copy = [dst, staged = std::vector(first, first + count)] {
      std::memcpy(dst, staged.data(), staged.size());
    };
  }
  const cudaError_t result = queue.submit(std::move(copy));
  return result != cudaSuccess || target || queue.capture != nullptr ? result : cudaStreamSynchronize(stream);
}
}

}  // namespace emulated_cuda
