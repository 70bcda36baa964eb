#include <gtest/gtest.h>

#include "results/predict/name_filter.hpp"
#include "results/predict/nccl_algorithms.hpp"

namespace ncclbench::predict {
namespace {

TEST(NcclAlgo, ListsExcludeAndApplyToSingleCollectives) {
  EXPECT_TRUE(nccl_algo_allows("", Collective::all_reduce, "NVLS"));
  EXPECT_TRUE(nccl_algo_allows("RING,tree", Collective::all_reduce, "Tree"));
  EXPECT_FALSE(nccl_algo_allows("NVLSTree", Collective::all_reduce, "Tree"));
  EXPECT_FALSE(nccl_algo_allows("^NVLS,Tree", Collective::all_reduce, "Tree"));
  EXPECT_TRUE(nccl_algo_allows("^NVLS,Tree", Collective::all_reduce, "Ring"));
  EXPECT_FALSE(nccl_algo_allows("ring;allreduce:tree", Collective::all_reduce, "Ring"));
  EXPECT_TRUE(nccl_algo_allows("ring;allreduce:tree", Collective::reduce, "Ring"));
  EXPECT_TRUE(nccl_algo_allows_any("allreduce:tree", Collective::all_gather));
  EXPECT_FALSE(nccl_algo_allows_any("Tree", Collective::all_gather));
  EXPECT_TRUE(nccl_algo_allows_any("Tree", Collective::alltoall));
}

TEST(NcclIbHca, ARailAndAPlaneAreNoPort) {
  EXPECT_TRUE(NameFilter("=mlx5_0::0:0", 32).admits("mlx5_0", 1));
  EXPECT_TRUE(NameFilter("=mlx5_0:1:0:0", 32).admits("mlx5_0", 1));
  EXPECT_FALSE(NameFilter("=mlx5_0:2:1:1", 32).admits("mlx5_0", 1));
}

}  // namespace
}  // namespace ncclbench::predict
