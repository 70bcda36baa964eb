#include "bench/accept/rail_pairing.hpp"
#include "results/verdict/hardware_checks.hpp"
#include "tests/unit/results/diagnose/rules/hardware_fixture.hpp"

namespace ncclbench::diagnose {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(Hardware, AcceptanceComparesEquipmentWithTheFleet) {
  rail().rate_Gbps = 200;
  n2().rdma_ports[2].state = "DOWN";
  n2().rdma_ports[5].firmware = "28.10";
  n2().rdma_ports[6].use->errors["symbol_error"] = 11;
  rank().gpu_health[0].nvlinks = 17;
  EXPECT_THAT(verdict::hardware_faults(analysis::ReportIndex(report), {}),
              ElementsAre(testing::Pair(
                  "n2", ElementsAre(HasSubstr("143 active NVLinks"), HasSubstr("7 active rails"),
                                    HasSubstr("mlx5_3 (0000:35:00.0) has 200"), HasSubstr("firmware 28.10"),
                                    HasSubstr("symbol_error rose by 11")))));
}

TEST_F(Hardware, EachGpuIsTestedOverItsOwnRail) {
  const std::vector<accept::RailPair> matches =
      accept::match_rails(analysis::ReportIndex(report), "n1", "n2");
  ASSERT_EQ(matches.size(), 8U);
  for (const accept::RailPair& match : matches) {
    EXPECT_EQ(match.from.adapter, fmt::format("mlx5_{}", match.from.process));
    EXPECT_EQ(std::tuple(match.to.adapter, match.to.process, match.batch),
              std::tuple(match.from.adapter, match.from.process + 8, 0U));
  }
}

}  // namespace
}  // namespace ncclbench::diagnose
