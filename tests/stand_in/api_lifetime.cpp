// NCCL's entry points for versions, errors and the life of a communicator.

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>

#include "tests/stand_in/api.hpp"

namespace stand_in {
namespace {

/// ncclConfig_t. A caller that was built for an older release gives a shorter one.
struct Config {
  std::size_t size;
  unsigned magic;
  unsigned version;
  int blocking = INT_MIN;
  std::array<int, 3> ctas;
  const char* net_name;
  std::array<int, 2> sharing;
  const char* comm_name;
  int collnet_enable;
  int cta_policy = INT_MIN;
  std::array<int, 3> counts;
  int nvlink_centric_sched = INT_MIN;
  std::array<int, 2> modes;
  int max_p2p_peers = INT_MIN;
};

/// Logs the fields that are set, and that both this release and the caller's know.
void read_config(const Config& given) {
  Config config{};
  std::memcpy(static_cast<void*>(&config), &given, std::min(given.size, sizeof config));
  require(config.magic == 0xcafebeef, Result::invalid_argument,
          "ncclConfig_t argument not initialized via NCCL_CONFIG_INITIALIZER");
  require(config.blocking == 0 || config.blocking == 1 || config.blocking == INT_MIN,
          Result::invalid_argument, "Invalid config blocking attribute value ", config.blocking);
  std::string fields;
  const auto show = [&](const char* name, int value, int since) {
    if (value != INT_MIN && std::min(static_cast<int>(config.version), reported_version()) >= since)
      fields += text(' ', name, '=', value);
  };
  show("blocking", config.blocking, 21400);
  show("CTAPolicy", config.cta_policy, 22700);
  show("nvlinkCentricSched", config.nvlink_centric_sched, 22800);
  show("maxP2pPeers", config.max_p2p_peers, 23000);
  log_info("Comm config:" + fields);
}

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
    if (config != nullptr) read_config(*config);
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
    require(comm->launches.pending() == 0, Result::invalid_usage, "ncclCommDestroy : work is still queued");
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
    comm->aborted = true;
    comm->aborted.notify_all();
    if (comm->ready) comm->mesh.shut_down();
    comm->launches.wait();  // as NCCL does, so it never returns where the stream has stopped
  });
}

}  // namespace stand_in
