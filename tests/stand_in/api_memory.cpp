// NCCL's entry points for allocating and registering buffers.

#include <sys/mman.h>

#include "tests/stand_in/api.hpp"
#include "tests/stand_in/cuda.hpp"

namespace stand_in {
namespace {

std::mutex allocations_mutex;
std::map<void*, std::size_t> allocations;

void* enrol(std::set<void*>& handles, const void* buffer, std::size_t size) {
  require(buffer != nullptr && size > 0, Result::invalid_argument, "an empty buffer cannot be registered");
  return *handles.insert(new_handle()).first;
}

void withdraw(std::set<void*>& handles, void* handle) {
  require(handle == nullptr || handles.erase(handle) == 1, Result::invalid_usage,
          "Deregister: Could not find handle ", handle);
}

}  // namespace

NCCL_API Result ncclMemAlloc(void** pointer, std::size_t size) {
  return guarded([&] {
    require_version(21900, "ncclMemAlloc");
    argument(pointer, "ptr") = nullptr;
    if (size == 0) return;
    void* memory = has_cuda_runtime() ? allocate_on_gpu(size)
                                      : ::mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(memory != nullptr && memory != MAP_FAILED, Result::cuda_error, "Cuda failure 'out of memory'");
    const std::scoped_lock lock(allocations_mutex);
    allocations[memory] = size;
    *pointer = memory;
  });
}

NCCL_API Result ncclMemFree(void* pointer) {
  return guarded([&] {
    require_version(21900, "ncclMemFree");
    if (pointer == nullptr) return;
    const std::scoped_lock lock(allocations_mutex);
    const auto allocation = allocations.extract(pointer);
    require(!allocation.empty(), Result::invalid_argument, pointer, " did not come from ncclMemAlloc");
    if (has_cuda_runtime()) return free_on_gpu(pointer);
    ::munmap(pointer, allocation.mapped());
  });
}

NCCL_API Result ncclCommRegister(void* comm, void* buffer, std::size_t size, void** handle) {
  return guarded([&] {
    require_version(21900, "ncclCommRegister");
    argument(handle, "handle") = nullptr;
    if (variable("NCCL_LOCAL_REGISTER") == "0") return;
    *handle = enrol(find_communicator(comm)->buffers, buffer, size);
  });
}

NCCL_API Result ncclCommDeregister(void* comm, void* handle) {
  return guarded([&] {
    require_version(21900, "ncclCommDeregister");
    withdraw(find_communicator(comm)->buffers, handle);
  });
}

NCCL_API Result ncclCommWindowRegister(void* comm, void* buffer, std::size_t size, void** window,
                                       int /*flags*/) {
  return guarded([&] {
    require_version(22700, "ncclCommWindowRegister");
    argument(window, "win") = nullptr;
    if (variable("NCCL_WIN_ENABLE") == "0") return;  // as NCCL does wherever it lacks symmetric memory
    *window = enrol(find_communicator(comm)->windows, buffer, size);
  });
}

NCCL_API Result ncclCommWindowDeregister(void* comm, void* window) {
  return guarded([&] {
    require_version(22700, "ncclCommWindowDeregister");
    withdraw(find_communicator(comm)->windows, window);
  });
}

}  // namespace stand_in
