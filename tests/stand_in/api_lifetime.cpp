// NCCL's entry points for versions, errors and the life of a communicator.

#include <climits>

#include "tests/stand_in/api.hpp"

namespace stand_in {
namespace {

/// The fields that ncclConfig_t has had from the start.
struct Config {
  std::size_t size;
  unsigned magic;
  unsigned version;
  int blocking;
};

void init_rank(void** handle, int rank_count, const UniqueId& id, int rank) {
  argument(handle, "comm") = nullptr;
  require(id.secret != 0, Result::invalid_argument, "the id did not come from ncclGetUniqueId");
  const auto comm = create_communicator(rank_count, rank);
  *handle = comm->handle;
  submit_initialisation(comm, id);
}

void require_no_group(const char* call) {
  require(!in_group(), Result::invalid_usage, call, " : a ncclGroupStart has no ncclGroupEnd");
}

}  // namespace

NCCL_API Result ncclGetVersion(int* version) {
  return guarded([&] { argument(version, "version") = reported_version(); });
}

NCCL_API const char* ncclGetErrorString(Result result) {
  switch (result) {
    case Result::success: return "no error";
    case Result::cuda_error: return "unhandled cuda error";
    case Result::system_error: return "unhandled system error";
    case Result::internal_error: return "internal error";
    case Result::invalid_argument: return "invalid argument";
    case Result::invalid_usage: return "invalid usage";
    case Result::remote_error: return "remote process exited or there was a network error";
    case Result::in_progress: return "NCCL operation in progress";
  }
  return "unknown result code";
}

NCCL_API const char* ncclGetLastError(void* /*comm*/) { return last_warning(); }

NCCL_API Result ncclGetUniqueId(UniqueId* id) {
  return guarded([&] { argument(id, "uniqueId") = start_root(); });
}

NCCL_API Result ncclCommInitRank(void** comm, int rank_count, UniqueId id, int rank) {
  return guarded([&] { init_rank(comm, rank_count, id, rank); });
}

NCCL_API Result ncclCommInitRankConfig(void** comm, int rank_count, UniqueId id, int rank,
                                       const Config* config) {
  return guarded([&] {
    require_version(21400, "ncclCommInitRankConfig");
    if (config != nullptr) {
      require(config->size >= sizeof(Config) && config->magic == 0xcafebeef, Result::invalid_argument,
              "ncclConfig_t argument not initialized via NCCL_CONFIG_INITIALIZER");
      require(config->blocking == 0 || config->blocking == 1 || config->blocking == INT_MIN,
              Result::invalid_argument, "Invalid config blocking attribute value ", config->blocking);
    }
    init_rank(comm, rank_count, id, rank);
  });
}

NCCL_API Result ncclCommGetAsyncError(void* comm, Result* error) {
  return guarded([&] { argument(error, "asyncError") = find_communicator(comm)->async_error; });
}

NCCL_API Result ncclCommFinalize(void* comm) {
  return guarded([&] {
    require_version(21400, "ncclCommFinalize");
    require(find_communicator(comm)->ready.exchange(false), Result::invalid_argument,
            "ncclCommFinalize : the communicator is not in use");
  });
}

NCCL_API Result ncclCommDestroy(void* handle) {
  return guarded([&] {
    if (handle == nullptr) return;
    require_no_group("ncclCommDestroy");
    const auto comm = find_communicator(handle);
    forget_communicator(handle);
    require(comm->buffers.empty() && comm->windows.empty(), Result::invalid_usage,
            "ncclCommDestroy : ", comm->buffers.size(), " buffers and ", comm->windows.size(),
            " windows are still registered");
  });
}

NCCL_API Result ncclCommAbort(void* handle) {
  return guarded([&] {
    if (handle == nullptr) return;
    if (variable("STAND_IN_ABORT") == "hang") block_for_ever();
    const auto comm = find_communicator(handle);
    forget_communicator(handle);
    if (comm->ready) comm->mesh.shut_down();
  });
}

}  // namespace stand_in
