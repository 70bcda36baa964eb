#include <nccl.h>

#include "harness/backend/nccl_library.hpp"
#include "tests/abi/same_abi.hpp"

using namespace ncclbench;
using namespace ncclbench::backend;

// Our configuration is that of one release, and NCCL reads as much of it as both know.
template <>
constexpr bool passed_alike<NcclConfig, ncclConfig_t>() {
  return true;
}

#define CHECK_NCCL(name) CHECK_FUNCTION(decltype(NcclLibrary::name), nccl##name)
#define CHECK_CONFIG(field) CHECK_FIELD(NcclConfig, field, ncclConfig_t, field)

CHECK_NCCL(GetErrorString);
CHECK_NCCL(GetLastError);
CHECK_NCCL(GetUniqueId);
CHECK_NCCL(CommInitRank);
CHECK_NCCL(CommInitRankConfig);
CHECK_NCCL(CommGetAsyncError);
CHECK_NCCL(CommFinalize);
CHECK_NCCL(CommDestroy);
CHECK_NCCL(CommAbort);
CHECK_NCCL(GroupStart);
CHECK_NCCL(GroupEnd);
CHECK_NCCL(RedOpCreatePreMulSum);
CHECK_NCCL(RedOpDestroy);
CHECK_NCCL(AllReduce);
CHECK_NCCL(AllGather);
CHECK_NCCL(ReduceScatter);
CHECK_NCCL(Broadcast);
CHECK_NCCL(Reduce);
CHECK_NCCL(Send);
CHECK_NCCL(Recv);
CHECK_CONFIG(size);
CHECK_CONFIG(magic);
CHECK_CONFIG(version);
CHECK_CONFIG(blocking);
CHECK_VALUE(NcclLibrary::success, ncclSuccess);
CHECK_VALUE(NcclLibrary::in_progress, ncclInProgress);
CHECK_VALUE(NcclLibrary::scalar_on_host, ncclScalarHostImmediate);
CHECK_VALUE(NcclConfig::undefined, NCCL_CONFIG_UNDEF_INT);
CHECK_VALUE(Op::sum, ncclSum);
CHECK_VALUE(Op::prod, ncclProd);
CHECK_VALUE(Op::max, ncclMax);
CHECK_VALUE(Op::min, ncclMin);
CHECK_VALUE(Op::avg, ncclAvg);
CHECK_VALUE(Datatype::int8, ncclInt8);
CHECK_VALUE(Datatype::uint8, ncclUint8);
CHECK_VALUE(Datatype::int32, ncclInt32);
CHECK_VALUE(Datatype::uint32, ncclUint32);
CHECK_VALUE(Datatype::int64, ncclInt64);
CHECK_VALUE(Datatype::uint64, ncclUint64);
CHECK_VALUE(Datatype::half, ncclFloat16);
CHECK_VALUE(Datatype::float32, ncclFloat32);
CHECK_VALUE(Datatype::float64, ncclFloat64);
CHECK_VALUE(Datatype::bfloat16, ncclBfloat16);

#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 19, 0)
CHECK_NCCL(MemAlloc);
CHECK_NCCL(MemFree);
CHECK_NCCL(CommRegister);
CHECK_NCCL(CommDeregister);
CHECK_CONFIG(cgaClusterSize);
CHECK_CONFIG(minCTAs);
CHECK_CONFIG(maxCTAs);
CHECK_CONFIG(netName);
CHECK_CONFIG(splitShare);
#endif
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 24, 0)
CHECK_VALUE(Datatype::f8e4m3, ncclFloat8e4m3);
CHECK_VALUE(Datatype::f8e5m2, ncclFloat8e5m2);
#endif
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 27, 0)
CHECK_NCCL(CommWindowRegister);
CHECK_NCCL(CommWindowDeregister);
CHECK_CONFIG(trafficClass);
CHECK_CONFIG(commName);
CHECK_CONFIG(collnetEnable);
CHECK_CONFIG(CTAPolicy);
CHECK_CONFIG(shrinkShare);
CHECK_CONFIG(nvlsCTAs);
CHECK_VALUE(NcclLibrary::symmetric_window, NCCL_WIN_COLL_SYMMETRIC);
#endif
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 28, 0)
CHECK_NCCL(AlltoAll);
CHECK_NCCL(Gather);
CHECK_NCCL(Scatter);
CHECK_CONFIG(nChannelsPerNetPeer);
CHECK_CONFIG(nvlinkCentricSched);
#endif
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 30, 0)
CHECK_CONFIG(graphUsageMode);
CHECK_CONFIG(numRmaCtx);
CHECK_CONFIG(maxP2pPeers);
#endif

int main() {
  const ncclConfig_t theirs = NCCL_CONFIG_INITIALIZER;
  return theirs.magic == NcclConfig().magic ? 0 : 1;
}
