#include "harness/backend/choice.hpp"

#include <gmock/gmock.h>

namespace ncclbench::backend {
namespace {

using testing::ElementsAre;

std::pair<BackendKind, MemoryKind> chosen(const BackendRequest& request, bool nvidia_hardware) {
  const BackendChoice choice = choose_backend(request, nvidia_hardware);
  return {choice.backend_kind, choice.memory};
}

TEST(ChooseBackend, TheHardwareDecidesUnlessTheUserDoes) {
  EXPECT_EQ(chosen({}, true), std::pair(BackendKind::nccl, MemoryKind::cuda));
  EXPECT_EQ(chosen({}, false), std::pair(BackendKind::mpi, MemoryKind::host));
  EXPECT_EQ(chosen({.backend_kind = BackendKind::mpi}, true), std::pair(BackendKind::mpi, MemoryKind::host));
  EXPECT_EQ(chosen({.memory = MemoryKind::host}, true), std::pair(BackendKind::mpi, MemoryKind::host));
  EXPECT_EQ(chosen({.backend_kind = BackendKind::mpi, .memory = MemoryKind::cuda}, false),
            std::pair(BackendKind::mpi, MemoryKind::cuda));
}

TEST(ChooseBackend, NamingANcclLibraryNeverFallsBackToMpi) {
  EXPECT_EQ(chosen({.nccl_library = "libnccl.so.2"}, false), std::pair(BackendKind::nccl, MemoryKind::cuda));
}

TEST(ChooseGpus, EachProcessTakesItsOwnByLocalRank) {
  EXPECT_THAT(choose_gpus({}, 5, 8), ElementsAre(5));
  EXPECT_THAT(choose_gpus({.threads = 2, .ranks_per_thread = 2}, 1, 8), ElementsAre(4, 5, 6, 7));
  EXPECT_THAT(choose_gpus({.first_gpu = 3}, 5, 8), ElementsAre(3));
}

TEST(ChooseGpus, AProcessThatIsShownOnlyItsOwnTakesThose) {
  EXPECT_THAT(choose_gpus({}, 5, 1), ElementsAre(0));
  EXPECT_THAT(choose_gpus({.ranks_per_thread = 2}, 3, 2), ElementsAre(0, 1));
}

TEST(ChooseGpus, TooFewAreAnError) {
  EXPECT_THROW(choose_gpus({}, 4, 4), InputError);
  EXPECT_THROW(choose_gpus({.ranks_per_thread = 2}, 0, 1), InputError);
}

}  // namespace
}  // namespace ncclbench::backend
