// Each test breaks one thing on n2 of a healthy cluster, whose own test is every rule's healthy twin.

#include "results/analysis/usage.hpp"
#include "results/diagnose/fixes.hpp"
#include "results/logs/nccl_warnings.hpp"
#include "results/verdict/hardware_checks.hpp"
#include "tests/unit/results/diagnose/rules/hardware_fixture.hpp"

namespace ncclbench::diagnose {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST_F(Hardware, SixtyFourHealthyHostsRaiseNothingAfterARunOrBefore) {
  report = h100_cluster(64);
  report.options["require"] = "gpudirect,nvlink,nvls,rdma";
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_DOUBLE_EQ(report.expected->busbw_GBps, 368);
  EXPECT_FALSE(report.expected->inferred);
  EXPECT_THAT(
      verdict::hardware_faults(analysis::ReportIndex(report),
                               {.expected = {{"gpus", 8}, {"rails", 8}, {"rate", 400}, {"nvlinks", 144}}}),
      IsEmpty());
  before_the_run();
  EXPECT_THAT(alarms(), IsEmpty());
}

TEST_F(Hardware, AHangOnHealthyHardwareIsOnlyAHang) {
  hang();
  EXPECT_THAT(alarms(), ElementsAre("error run.hang *"));
}

TEST_F(Hardware, OneHostNeedsNoNetwork) {
  report = h100_cluster(1);
  for (Process& process : report.processes) {
    process.nccl = {.network = "Socket", .transports = {"P2P"}, .nvls = true, .nodes = 1};
    process.memlock_bytes = 64 * KiB;
  }
  set_everywhere("NCCL_IB_HCA", "mlx5_11,mlx5_99");
  set_busbw(report, 475);
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_NEAR(report.expected->busbw_GBps, 480, 1e-9);
  set_busbw(report, 240);
  EXPECT_ONLY("warning perf.below-expected *", "51% of the 472");
}

TEST_F(Hardware, PlainEthernetWithUncabledOrSlowRocePorts) {
  go_over_tcp();
  for (Host& host : report.hosts) host.rdma_ports = {host.rdma_ports[10], host.rdma_ports[11]};
  EXPECT_THAT(alarms(), ElementsAre("warning rdma.fallback-to-tcp *"));
  for (Host& host : report.hosts) host.rdma_ports[0].rate_Gbps = 25;
  EXPECT_THAT(alarms(), IsEmpty());
  for (Host& host : report.hosts) host.rdma_ports = {host.rdma_ports[1]};
  EXPECT_THAT(alarms(), IsEmpty());
}

TEST_F(Hardware, FallbackNamesTheHostWithoutDeviceFiles) {
  go_over_tcp();
  for (RdmaPort& port : n2().rdma_ports) port.obstacle = "/dev/infiniband is missing";
  EXPECT_ONLY("warning rdma.fallback-to-tcp n2", "--device /dev/infiniband");
}

TEST_F(Hardware, FallbackIsForeseen) {
  before_the_run();
  set_everywhere("NCCL_IB_DISABLE", "1");
  EXPECT_ONLY("warning rdma.fallback-to-tcp *", "-x NCCL_IB_DISABLE=0");
  EXPECT_THAT(words(), HasSubstr("mlx5_6:1,mlx5_7:1 ..."));
}

TEST_F(Hardware, AWrongAdapterName) {
  go_over_tcp();
  set_everywhere("NCCL_IB_HCA", "mlx4_0");
  EXPECT_ONLY("warning nic.no-match *", "rdma.fallback-to-tcp");
}

TEST_F(Hardware, MemlockExplainsAHangUnlessACapabilityLiftsIt) {
  hang();
  rank().memlock_bytes = 64 * KiB;
  EXPECT_ONLY("error rdma.memlock n2", "run.hang");
  rank().ipc_lock = true;
  EXPECT_THAT(alarms(), ElementsAre("error run.hang *"));
}

TEST_F(Hardware, ARailThatIsDown) {
  before_the_run();
  rail().state = "DOWN";
  EXPECT_ONLY("warning rdma.port-down n2", "mlx5_3 (0000:35:00.0) on n2: DOWN");
}

TEST_F(Hardware, ARailThatGoesDownInAHang) {
  hang();
  rail().use->last_state = "DOWN";
  EXPECT_ONLY("error rdma.port-down n2", "during the run");
}

TEST_F(Hardware, RetriesThatRanOutByCounterOrByNcclsWarning) {
  hang();
  rail().use->errors["req_transport_retries_exceeded"] = 2;
  EXPECT_ONLY("error rdma.retry-exceeded n2", "rose by 2");
  rail().use->errors.clear();
  report.events = {logs::fault_stated_by(
                       "NCCL WARN NET/IB : Got completion from peer 10.1.0.3<4000> with status=12 opcode=0")
                       .value()};
  report.events[0].host = "n2";
  EXPECT_ONLY("error rdma.retry-exceeded n2", "status=12");
}

TEST_F(Hardware, ASmallRunOverAnyRdmaPlugInIsNotTakenForTcp) {
  report.options["require"] = "rdma";
  for (Host& host : report.hosts) {
    for (RdmaPort& port : host.rdma_ports) port.use.reset();
  }
  for (const char* network : {"IB", "IBext_v8", "NCCL RDMA Plugin v10", "gIB", "AWS Libfabric"}) {
    for (Process& process : report.processes)
      std::tie(process.nccl->network, process.payload_bytes) = std::tuple(network, MiB);
    EXPECT_THAT(alarms(), IsEmpty()) << network;
    EXPECT_FALSE(analysis::tcp_carried_data(analysis::ReportIndex(report))) << network;
    EXPECT_TRUE(report.expected) << network;
  }
  for (const char* network : {"Socket", "FastSocket", "GPUDirectTCPX_v7", "FasTrak", ""})
    EXPECT_FALSE(is_rdma_network(network)) << network;
}

TEST_F(Hardware, NvlsIsNotUsedWhereNcclAlgoRulesItOut) {
  report.options["require"] = "nvls";
  set_everywhere("NCCL_ALGO", "Ring,NVLSTree");
  EXPECT_THAT(alarms(), IsEmpty());
  set_everywhere("NCCL_ALGO", "Ring");
  EXPECT_ONLY("error run.requirement *", "NCCL_ALGO rules it out");
  before_the_run();
  EXPECT_ONLY("error run.requirement *", "NCCL_ALGO rules it out");
}

TEST_F(Hardware, ARankOnOneCpuStarvesItsProxyThread) {
  for (Host& host : report.hosts) host.cpu_count = 16;
  for (Process& process : report.processes)
    process.cpu_use = {.elapsed_s = 10, .process_s = 10, .busy_s = 10, .timed_s = 8, .queued_s = 3.8};
  EXPECT_THAT(alarms(), IsEmpty());
  for (Process& process : report.processes) process.cpus.pop_back();
  EXPECT_ONLY("warning cpu.contention *", "proxy thread");
  EXPECT_THAT(words(), HasSubstr("--bind-to none"));
  for (Process& process : report.processes) process.nccl->transports = {"P2P"};
  EXPECT_THAT(alarms(), testing::Not(testing::Contains("warning cpu.contention *")));
}

TEST_F(Hardware, OneHostsTestOfItsNicsIsHeldAgainstOneRail) {
  report = h100_cluster(1);
  set_everywhere("NCCL_P2P_DISABLE", "1");
  for (Process& process : report.processes)
    std::tie(process.nccl->transports, process.nccl->nodes) = std::tuple(std::vector<std::string>{"NET"}, 1);
  set_busbw(report, 44);
  EXPECT_THAT(alarms(), testing::Contains("warning gpu.p2p n1"));
  set_everywhere("NCCL_SHM_DISABLE", "1");
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_NEAR(report.expected->busbw_GBps, 46, 1);
  set_busbw(report, 20);
  EXPECT_ONLY("warning perf.below-expected *", "one rail of 400 Gbit/s");
}

TEST_F(Hardware, AFixNeverAdvisesWhatEveryRankHasSet) {
  EXPECT_EQ(launch_with(report, {{"NCCL_P2P_DISABLE", "1"}}), "mpiexec -x NCCL_P2P_DISABLE=1 ...");
  set_everywhere("NCCL_P2P_DISABLE", "1");
  EXPECT_THAT(launch_with(report, {{"NCCL_P2P_DISABLE", "1"}}), testing::Not(HasSubstr("=1")));
}

TEST_F(Hardware, GidsArePredictedByRelease) {
  before_the_run();
  make_rails_roce();
  EXPECT_THAT(alarms(), IsEmpty());
  EXPECT_EQ(rank().predicted->nccl_gids.at("mlx5_3"), 3);
  for (Process& process : report.processes) process.versions["nccl"] = "2.20.5";
  EXPECT_ONLY("warning rdma.gid *", "NCCL_IB_GID_INDEX=3");
  set_everywhere("NCCL_IB_GID_INDEX", "3");
  EXPECT_THAT(alarms(), IsEmpty());
  rail().gids[3].index = 5;
  EXPECT_ONLY("warning rdma.gid n2", "no GID 3");
}

TEST_F(Hardware, AdaptersArePredictedFromNcclsGrammar) {
  const auto admitted = [&](const char* list) {
    return predict::predict(n2(), {.settings = {{"NCCL_IB_HCA", list}}}).nccl_rdma;
  };
  n2().rdma_ports[11].state = "ACTIVE";
  EXPECT_THAT(admitted("mlx5_1"), ElementsAre("mlx5_1", "mlx5_11"));
  EXPECT_THAT(admitted("=mlx5_2:1,mlx5_1,mlx5_3:2"), ElementsAre("mlx5_1", "mlx5_2"));
  EXPECT_EQ(admitted("^mlx5_bond,mlx5_1").size(), 9U);
  EXPECT_THAT(admitted("mlx5_*"), IsEmpty());
}

TEST_F(Hardware, ARailOfTheOtherLinkLayer) {
  hang();
  rail().link_layer = "Ethernet";
  EXPECT_ONLY("error rdma.mixed-link-layer n2", "NCCL_IB_HCA==mlx5_0,");
}

TEST_F(Hardware, GpuDirectThatIsOff) {
  n2().dmabuf = false;
  for (Process& process : ranks_on_n2()) process.nccl->gpudirect = false;
  EXPECT_ONLY("warning rdma.gpudirect n2", "modprobe nvidia-peermem");
  before_the_run();
  EXPECT_ONLY("warning rdma.gpudirect n2", "would go");
}

TEST_F(Hardware, DegradedLinks) {
  rail().rate_Gbps = 200;
  EXPECT_ONLY("warning rdma.degraded-link n2", "200 Gbit/s, while similar ports have 400");
  rail().rate_Gbps = 400;
  rail().use->errors["symbol_error"] = 2;
  EXPECT_THAT(alarms(), IsEmpty());
  rail().use->errors["symbol_error"] = 900;
  EXPECT_ONLY("warning rdma.degraded-link n2", "symbol_error rose by 900");
  rail().use->errors.clear();
  nic().links[0].speed_GTps = 16;
  EXPECT_ONLY("warning rdma.degraded-link n2", "x16 at 16 GT/s");
}

TEST_F(Hardware, AnIdleRailCountsOnlyWhereTheCollectiveFillsThemAll) {
  for (Host& host : report.hosts)
    host.rdma_ports[3].use->sent_bytes = host.rdma_ports[3].use->received_bytes = 100;
  EXPECT_ONLY("warning rdma.idle-rail *", "mlx5_3 carried nothing");
  set_busbw(report, 15, "sendrecv");
  EXPECT_THAT(alarms(), IsEmpty());
}

TEST_F(Hardware, AFarAdapter) {
  rank().nccl->devices_used = {"mlx5_7"};
  EXPECT_ONLY("warning nic.far n2", "over SYS, and mlx5_3 over PIX");
  EXPECT_THAT(report.findings[0].ranks, ElementsAre(11));
}

TEST_F(Hardware, RanksWithoutGpusOnTheOtherSocketFromTheirNic) {
  before_the_run();
  report.backend = "mpi";
  for (Process& process : report.processes) process.gpus.clear();
  EXPECT_THAT(alarms(), IsEmpty());
  for (Process& process : ranks_on_n2()) process.cpus = n2().numa_nodes[1].cpus;
  EXPECT_ONLY("warning nic.far n2", "--cpunodebind=0");
}

TEST_F(Hardware, TwoRanksOnOneGpu) {
  rank().gpus[0].uuid = "GPU-10";
  EXPECT_ONLY("error gpu.duplicate n2", "GPU-10");
}

TEST_F(Hardware, SlurmHidesGpusFromEachOther) {
  report.launcher = "srun";
  for (Process& process : ranks_on_n2()) {
    process.visible_gpus = 1;
    process.nccl->transports = {"SHM", "NET"};
  }
  EXPECT_ONLY("warning gpu.p2p n2", "--gpus-per-node=8");
}

TEST_F(Hardware, ContainersOfOneMachineThatDoNotShareTheirNameOrShm) {
  rank().hostname = "pod-b";
  EXPECT_ONLY("warning container.split-machine n2", "pod-b");
  rank().hostname = "n2";
  rank().shm_device = 77;
  EXPECT_ONLY("warning container.split-machine n2", "/dev/shm");
}

TEST_F(Hardware, AcsCountsOnlyBetweenPeers) {
  gpu().acs = nic().acs = {"above both"};
  EXPECT_THAT(alarms(), IsEmpty());
  gpu().acs.emplace_back("0000:33:01.0");
  EXPECT_ONLY("warning gpu.acs n2", "for port in 0000:33:01.0; do setpci");
}

TEST_F(Hardware, FaultyGpus) {
  GpuHealth& health = rank().gpu_health[0];
  health.nvlinks = 16;
  EXPECT_ONLY("warning gpu.hardware n2", "16 active NVLinks");
  health = {.slowdowns = {"thermal slowdown"}};
  EXPECT_ONLY("warning gpu.hardware n2", "thermal");
  health = {};
  gpu().links[0].lanes = 8;
  EXPECT_ONLY("warning gpu.hardware n2", "runs x8");
}

TEST_F(Hardware, DriverFaults) {
  rank().nvml_error = "Driver/library version mismatch";
  EXPECT_ONLY("warning gpu.driver-mismatch n2", "reboot");
  report.events = {{.kind = "container.no-gpu", .host = "n2", .text = "there is no CUDA driver"}};
  EXPECT_ONLY("error container.no-gpu n2", "--gpus all");
}

TEST_F(Hardware, EachRequirementCanFail) {
  for (const char* feature : {"rdma", "gpudirect", "nvlink", "nvls"}) {
    report.options["require"] = feature;
    for (Process& process : ranks_on_n2()) process.nccl = {.network = "Socket", .transports = {"SHM", "NET"}};
    EXPECT_EQ(alarms().at(0), "error run.requirement n2") << feature;
    EXPECT_EQ(exit_code_of(report, false), ExitCode::failed);
  }
}

}  // namespace
}  // namespace ncclbench::diagnose
