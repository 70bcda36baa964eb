#include "harness/backend/nccl_communicator.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <thread>

namespace ncclbench::backend {
namespace {

TEST(NcclCommunicator, IsNotUsedOnceAnotherThreadHasAbortedIt) {
  static std::atomic<bool> is_freed;
  static std::atomic<int> calls, calls_after_free;
  NcclLibrary nccl(NCCL_STAND_IN);
  nccl.CommAbort = [](NcclLibrary::Comm) {
    is_freed = true;
    return NcclLibrary::success;
  };
  nccl.AllReduce = [](const void*, void*, std::size_t, Datatype, int, NcclLibrary::Comm,
                      NcclLibrary::Stream) {
    calls_after_free += is_freed ? 1 : 0;
    ++calls;
    return NcclLibrary::success;
  };
  nccl.CommGetAsyncError = [](NcclLibrary::Comm, NcclLibrary::Result*) {
    calls_after_free += is_freed ? 1 : 0;
    return NcclLibrary::success;
  };
  const std::unique_ptr<Device> device = make_host_device();
  const auto communicator = make_nccl_communicator(nccl, {{device.get(), nullptr, nullptr, 0, 1}}, {});
  const auto call_until_freed = [&] {
    while (!is_freed) communicator->start_barrier({});
    communicator->start_barrier({});
  };
  const std::jthread watchdog([&] {
    while (calls < 100) std::this_thread::yield();
    communicator->abort();
  });
  EXPECT_THAT(call_until_freed, testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("aborted")));
  EXPECT_THROW(communicator->idle(), std::runtime_error);
  EXPECT_EQ(calls_after_free, 0);
}

}  // namespace
}  // namespace ncclbench::backend
