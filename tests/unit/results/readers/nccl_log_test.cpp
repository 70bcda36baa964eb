#include "results/readers/nccl_log.hpp"

#include <gmock/gmock.h>

#include <random>

namespace ncclbench::readers {
namespace {

using testing::ElementsAre;

NcclLogSummary summary_of_info(std::initializer_list<std::string_view> texts) {
  NcclLogSummary summary;
  for (const std::string_view text : texts)
    summary.add(parse_nccl_line("n1:7:8 [0] NCCL INFO " + std::string(text)).value());
  return summary;
}

TEST(NcclLog, TheOriginIsFoundBehindAnyPrefix) {
  for (const std::string prefix : {"", "[1,0]<stdout>:", " 3: ", "[default0]:", "[pod/a/b] ",
                                   "\x1b[36m(pid=4)\x1b[0m", "[2026-01-31 12:00:00] ", "12:00:01 [x] "}) {
    const std::string text = prefix + "gpu-m1:41:52 [3] misc/socket.cc:49 (connect) NCCL WARN no route \r\n";
    const NcclLogLine line = parse_nccl_line(text).value();
    EXPECT_EQ(line.host, "gpu-m1") << prefix;
    EXPECT_EQ(line.pid, 41);
    EXPECT_EQ(line.level, NcclLevel::warn);
    EXPECT_EQ(line.text, "no route");
  }
}

TEST(NcclLog, OnlyNcclsOwnLinesCount) {
  EXPECT_EQ(parse_nccl_line("0: NCCL version 2.7.8+cuda11.0").value().level, NcclLevel::version);
  EXPECT_EQ(parse_nccl_line("NCCL WARN pasted alone").value().host, "");
  for (const char* line :
       {"", "NCCL ", "RuntimeError: NCCL error in: a.cpp:1, internal error, NCCL version 2.14.3",
        "run with NCCL_DEBUG=INFO"}) {
    EXPECT_FALSE(parse_nccl_line(line)) << line;
  }
}

TEST(NcclLog, APlugInsDevicesAreTheAdaptersThatItListed) {
  const NcclUse use =
      summary_of_info({"NET/IB : Using [0]mlx5_0:1:0:0/IB [1]mlx5_1:2:1:0/IB [RO]; OOB eth0:10.0.0.1<0>",
                       "Using network NCCL RDMA Plugin v10",
                       "Channel 00/0 : 1[1] -> 9[1] [send] via NET/NCCL RDMA Plugin v10/0/GDRDMA",
                       "Channel 01/0 : 1[1] -> 9[1] [send] via NET/NCCL RDMA Plugin v10/1/GDRDMA"})
          .use();
  EXPECT_THAT(use.devices_used, ElementsAre("mlx5_0", "mlx5_1:2"));
}

TEST(NcclLog, LibfabricIsNoRdmaOnItsTcpProvider) {
  for (const std::string provider : {"efa", "tcp"}) {
    const std::string selected = "NET/OFI Selected provider is " + provider + ", fabric is x (found 1 nics)";
    EXPECT_EQ(is_rdma_network(summary_of_info({selected, "Using network Libfabric"}).use().network),
              provider == "efa");
  }
}

TEST(NcclLog, AModernInfiniBandRun) {
  const NcclLogSummary summary = summary_of_info({
      "NCCL version 2.28.9+cuda13.0",
      "Bootstrap: Using ib0:fe80::1%ib0<0>",
      "NET/Plugin: Loaded net plugin NCCL RDMA Plugin v10 (v10)",
      "TUNER/Plugin: Using internal tuner plugin.",
      "NET/IB : Made virtual device [3] name=mlx5_0+mlx5_1 speed=400000 ndevs=2",
      "NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/IB [2]mlx4_0:2/RoCE [RO]; OOB eth0:10.0.0.1<0>",
      "Using network IBext_v10",
      "comm 0x1 rank 9 nRanks 16 nNodes 2 localRanks 8 localRank 1 MNNVL 0",
      "24 coll channels, 24 collnet channels, 16 nvls channels, 32 p2p channels, 2 p2p channels per peer",
      "Channel 00/24 :    0   1",
      "Channel 00/0 : 9[1] -> 10[2] via P2P/CUMEM/read",
      "Channel 01/0 : 9[1] -> 0[0] [send] via NET/IBext_v10/3(8)/GDRDMA/Shared",
      "ncclCommSplit comm 0x2 rank 1 nranks 2 cudaDev 1 - Init COMPLETE",
  });
  const NcclUse use = summary.use();
  EXPECT_EQ(summary.version, "2.28.9");
  EXPECT_EQ(std::pair(*summary.rank, *summary.rank_count), std::pair(9, 16));
  EXPECT_EQ(use.bootstrap_interface + " " + use.bootstrap_address, "ib0 fe80::1");
  EXPECT_THAT(use.devices, ElementsAre("mlx5_0", "mlx5_1", "mlx4_0:2"));
  EXPECT_THAT(use.devices_used, ElementsAre("mlx5_0", "mlx5_1"));
  EXPECT_THAT(use.transports, ElementsAre("P2P", "NET"));
  EXPECT_THAT(use.plugins, ElementsAre("NCCL RDMA Plugin v10"));
  EXPECT_THAT((std::vector{use.gpudirect, use.nvls, use.sharp, use.pxn}),
              ElementsAre(true, true, false, true));
  EXPECT_EQ(std::pair(*use.channels, *use.nodes), std::pair(24, 2));
}

TEST(NcclLog, AnOldRunThatFellToSockets) {
  const NcclLogSummary summary = summary_of_info({
      "Bootstrap : Using [0]eth0:1:10.0.50.1<0> [1]eth1:10.0.1.1<0>",
      "NET/IB : No device found.",
      "NET/IB : Using ; OOB eth0:10.0.0.1<0>",
      "NET/Socket : Using [0]eth0:10.0.0.1<0> [1]veth1:fe80::2%veth1<0>",
      "Ring 00 : 1[1] -> 0[0] via direct shared memory",
      "Ring 00 : 1 -> 2 [receive] via NET/Socket/1",
  });
  const NcclUse use = summary.use();
  EXPECT_EQ(use.network, "Socket");
  EXPECT_EQ(use.bootstrap_interface + " " + use.bootstrap_address, "eth0:1 10.0.50.1");
  EXPECT_THAT(use.devices, ElementsAre("eth0", "veth1"));
  EXPECT_THAT(use.devices_used, ElementsAre("veth1"));
  EXPECT_THAT(use.transports, ElementsAre("SHM", "NET"));
  EXPECT_EQ(use.gpudirect, false);
  EXPECT_EQ(use.nvls, std::nullopt);
}

TEST(NcclLog, FusedDevicesPluginsAndSharp) {
  const NcclLogSummary fused = summary_of_info({
      "NET/IB : Using [0]={[0] a:1/RoCE, [1] b:1/RoCE} [1]c:1/IB [RO]; OOB eth0:10.0.0.1<0>",
      "Channel 00/0 : 0[0] -> 8[0] [send] via NET/IB/0",
      "CollNet 00/0 : 0 [send] via COLLNET/SHARP/1/GDRDMA",
  });
  EXPECT_THAT(fused.use().devices, ElementsAre("a", "b", "c"));
  EXPECT_THAT(fused.use().devices_used, ElementsAre("a", "b"));
  EXPECT_EQ(fused.use().sharp, true);
  EXPECT_THAT(summary_of_info({"Channel 00 : 0[101c0] -> 8[101c0] [send] via NET/AWS Libfabric/1/GDRDMA"})
                  .use()
                  .devices_used,
              ElementsAre("AWS Libfabric/1"));
}

TEST(NcclLog, DamagedLinesKeepTheSummaryBounded) {
  const std::vector<std::string> lines{
      "n1:7:8 [0] NCCL INFO NET/IB : Using [0]={[0] a:1/IB, [1] b:1/IB} [17]c:1/IB ; OOB e:10.0.0.1<0>",
      "n1:7:8 [0] NCCL INFO Channel 00/0 : 0[0] -> 8[0] [send] via NET/IB/123(3)/GDRDMA",
      "n1:7:8 [0] NCCL INFO NET/Plugin: Loaded net plugin name (v8)",
      "n1:7:8 [0] NCCL INFO Bootstrap: Using eth0:1:10.0.0.1<0>"};
  std::mt19937 random(1);
  NcclLogSummary summary;
  for (int i = 0; i < 20000; ++i) {
    std::string text = lines[random() % lines.size()];
    text[random() % text.size()] = static_cast<char>(random());
    text.erase(random() % text.size(), random() % 40);
    if (const auto line = parse_nccl_line(text)) summary.add(*line);
  }
  EXPECT_EQ(summary.use().plugins.size(), 256U);
  EXPECT_THAT(summary.use().transports, ElementsAre("NET"));
}

}  // namespace
}  // namespace ncclbench::readers
