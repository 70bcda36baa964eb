#include "tests/unit/results/diagnose/rules/hardware_fixture.hpp"

namespace ncclbench::diagnose {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Racks : public Hardware {
 protected:
  /// Hosts of four GB200, whose PCIe links have one lane since the data goes another way.
  void make_racks(int racks, bool uses_mnnvl, double GBps) {
    constexpr int hosts_in_rack = 18;
    report = h100_cluster(racks * hosts_in_rack);
    report.options["require"] = "nvlink,nvls";
    for (Host& host : report.hosts) {
      for (PciDevice& device : host.devices) {
        if (device.kind == DeviceKind::gpu) device.links = {{device.address, 16, 1, 16, 1}};
      }
    }
    for (Process& process : report.processes) {
      process.gpus[0].name = "NVIDIA GB200";
      process.gpu_health[0].fabric = nvlink_fabric_of(3, 5, 1, process.index / (8 * hosts_in_rack));
      process.nccl->mnnvl = uses_mnnvl;
      process.nccl->nodes = uses_mnnvl ? racks : racks * hosts_in_rack;
    }
    set_busbw(report, GBps);
  }
};

TEST_F(Racks, OneThatFellBackToInfiniBandSaysSo) {
  make_racks(1, false, 185);
  EXPECT_THAT(alarms(), ElementsAre("error run.requirement *", "warning gpu.mnnvl-unused *"));
  EXPECT_LT(report.expected->percent, 25);
  report.options.erase("require");
  rank().gpu_health[0].fabric = nvlink_fabric_of(2, 0, 0, 0);
  EXPECT_ONLY("warning gpu.mnnvl-unused n2", "in progress");
}

TEST_F(Racks, OneWhoseNvlinkIsTurnedOffIsJudgedByItsNetworkAndNotByPcie) {
  make_racks(1, false, 340);
  report.options.erase("require");
  set_everywhere("NCCL_MNNVL_ENABLE", "0");
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_EQ(report.expected->busbw_GBps, 368);
}

TEST_F(Racks, SlowNvlinkIsBelowWhatIsExpected) {
  make_racks(1, true, 835);
  EXPECT_THAT(alarms(), IsEmpty());
  set_busbw(report, 150);
  EXPECT_ONLY("warning perf.below-expected *", "NVLS over NVLink of GB200");

  report = h100_cluster(1);
  for (Process& process : report.processes) process.gpus[0].name = "NVIDIA B200";
  set_busbw(report, 200);
  EXPECT_ONLY("warning perf.below-expected *", "24% of the");
}

TEST_F(Racks, TwoMayLeaveNicsUnused) {
  make_racks(2, true, 743);
  rail().use = PortUse{true, 0, 0};
  rank().nccl->devices_used.clear();
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_NEAR(*report.expected->percent, 95, 5);
}

TEST_F(Racks, NcclsImexErrorHasItsOwnFix) {
  make_racks(1, false, 0);
  hang();
  report.events = {{.kind = "gpu.imex",
                    .host = "n2",
                    .text = "MNNVL (cliqueSize 72) is available but not working",
                    .weight = Weight::fatal}};
  EXPECT_EQ(alarms().at(0), "error gpu.imex n2");
  EXPECT_THAT(words(), HasSubstr("nvidia-imex-ctl"));
}

TEST_F(Hardware, ASettingThatCapsTheRateIsNamed) {
  set_busbw(report, 100);
  set_everywhere("NCCL_PROTO", "LL");
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_THAT(words(), HasSubstr("unset NCCL_PROTO"));
}

TEST_F(Hardware, TheExpectationFollowsTheCollectiveTheSizesAndTheRails) {
  set_busbw(report, 150);
  EXPECT_ONLY("warning perf.below-expected *", "42% of the 357");
  set_busbw(report, 150, "all_reduce", 128 * MiB);
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_FALSE(report.expected->percent);
  set_busbw(report, 55, "alltoall");
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_NEAR(report.expected->busbw_GBps, 368.0 * 31 / (8 * 24), 1e-9);

  set_busbw(report, 170);
  for (Host& host : report.hosts) {
    for (RdmaPort& port : host.rdma_ports) port.rate_Gbps = port.is_roce() ? 100 : 200;
  }
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_DOUBLE_EQ(report.expected->busbw_GBps, 184);
}

TEST_F(Hardware, TwoHostsAreLimitedByNvlinkAndALogOnlySuggestsIt) {
  report = h100_cluster(2);
  set_busbw(report, 487);
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_NEAR(report.expected->busbw_GBps, 480, 1e-9);

  set_busbw(report, 20);
  for (Host& host : report.hosts) host.rdma_ports.clear();
  for (Process& process : report.processes)
    process = {.index = process.index, .host = process.host, .gpus = process.gpus};
  finalize_report(report);
  ASSERT_EQ(report.findings.size(), 1U);
  EXPECT_EQ(report.findings[0].id, "perf.below-expected");
  EXPECT_EQ(report.findings[0].severity, Severity::info);
}

}  // namespace
}  // namespace ncclbench::diagnose
