#pragma once

#include <array>
#include <climits>
#include <cstddef>
#include <string>

#include "results/model/datatype.hpp"

namespace ncclbench::backend {

struct NcclId {
  std::array<char, 128> bytes;
};

/// ncclConfig_t as of NCCL 2.30. An older release reads only the fields that it knows.
struct NcclConfig {
  static constexpr int undefined = INT_MIN;

  std::size_t size = sizeof(NcclConfig);
  unsigned magic = 0xcafebeef;
  unsigned version = 23000;
  int blocking = undefined;
  int cgaClusterSize = undefined;
  int minCTAs = undefined;
  int maxCTAs = undefined;
  const char* netName = nullptr;
  int splitShare = undefined;
  int trafficClass = undefined;
  const char* commName = nullptr;
  int collnetEnable = undefined;
  int CTAPolicy = undefined;
  int shrinkShare = undefined;
  int nvlsCTAs = undefined;
  int nChannelsPerNetPeer = undefined;
  int nvlinkCentricSched = undefined;
  int graphUsageMode = undefined;
  int numRmaCtx = undefined;
  int maxP2pPeers = undefined;
};

/// NCCL, loaded at run time. Its C interface is declared here, since these types and values have stayed the
/// same in every release and a build should not need the header. A function that a release lacks is null.
///
/// The library is never unloaded: it leaves threads running.
struct NcclLibrary {
  using Result = int;
  using Comm = void*;
  using Stream = void*;
  static constexpr Result success = 0;
  static constexpr Result in_progress = 7;
  static constexpr int symmetric_window = 1;  // NCCL_WIN_COLL_SYMMETRIC
  static constexpr int scalar_on_host = 1;    // ncclScalarHostImmediate

  /// With an empty path each function is the one that a program linked to libnccl.so.2 would call, so a
  /// library in LD_PRELOAD comes first. Throws InputError.
  explicit NcclLibrary(const std::string& requested_path);

  /// "2.28.9".
  std::string version_text() const;
  bool at_least(int minor, int patch = 0) const { return version >= 20000 + 100 * minor + patch; }

  /// Throws unless the result is `success` or `in_progress`, with NCCL's last warning.
  void check(Result result, const char* call) const;

  std::string path;
  int version = 0;         // 22809
  bool needs_gpu = false;  // false only for an imitation, such as the one in the tests

  const char* (*GetErrorString)(Result);
  const char* (*GetLastError)(Comm);
  Result (*GetUniqueId)(NcclId*);
  Result (*CommInitRank)(Comm*, int ranks, NcclId, int rank);
  Result (*CommInitRankConfig)(Comm*, int ranks, NcclId, int rank, NcclConfig*);
  Result (*CommGetAsyncError)(Comm, Result*);
  Result (*CommFinalize)(Comm);
  Result (*CommDestroy)(Comm);
  Result (*CommAbort)(Comm);
  Result (*GroupStart)();
  Result (*GroupEnd)();

  Result (*MemAlloc)(void**, std::size_t);
  Result (*MemFree)(void*);
  Result (*CommRegister)(Comm, void*, std::size_t, void** handle);
  Result (*CommDeregister)(Comm, void* handle);
  Result (*CommWindowRegister)(Comm, void*, std::size_t, void** window, int flags);
  Result (*CommWindowDeregister)(Comm, void* window);
  Result (*RedOpCreatePreMulSum)(int* op, void* scalar, Datatype, int residence, Comm);
  Result (*RedOpDestroy)(int op, Comm);

  Result (*AllReduce)(const void*, void*, std::size_t, Datatype, int op, Comm, Stream);
  Result (*AllGather)(const void*, void*, std::size_t, Datatype, Comm, Stream);
  Result (*ReduceScatter)(const void*, void*, std::size_t, Datatype, int op, Comm, Stream);
  Result (*Broadcast)(const void*, void*, std::size_t, Datatype, int root, Comm, Stream);
  Result (*Reduce)(const void*, void*, std::size_t, Datatype, int op, int root, Comm, Stream);
  Result (*AlltoAll)(const void*, void*, std::size_t, Datatype, Comm, Stream);
  Result (*Gather)(const void*, void*, std::size_t, Datatype, int root, Comm, Stream);
  Result (*Scatter)(const void*, void*, std::size_t, Datatype, int root, Comm, Stream);
  Result (*Send)(const void*, std::size_t, Datatype, int peer, Comm, Stream);
  Result (*Recv)(void*, std::size_t, Datatype, int peer, Comm, Stream);
};

}  // namespace ncclbench::backend

/// Calls ncclFUNCTION, and throws with its name if it fails.
#define NCCLBENCH_NCCL(library, function, ...) \
  (library).check((library).function(__VA_ARGS__), "nccl" #function)
