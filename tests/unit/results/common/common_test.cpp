#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include "results/common/error.hpp"
#include "results/common/files.hpp"
#include "results/common/ranges.hpp"
#include "results/common/statistics.hpp"
#include "results/common/text.hpp"
#include "results/common/units.hpp"

namespace ncclbench {
namespace {

TEST(Units, SizesAreReadInPowersOf1024) {
  EXPECT_EQ(parse_size("0"), 0U);
  EXPECT_EQ(parse_size("8k"), 8192U);
  EXPECT_EQ(parse_size("1.5M"), 1572864U);
  EXPECT_EQ(parse_size("1e3"), 1000U);
  for (const char* size : {"8G", "8GB", "8 GiB", "8Gi"}) EXPECT_EQ(parse_size(size), 8 * GiB) << size;
}

TEST(Units, WhatIsNoSizeIsRefused) {
  for (const char* size : {"", "M", "-1", "8X", "8MM", "nan", "inf", "1e30", "1,024", "8 8"}) {
    EXPECT_EQ(parse_size(size), std::nullopt) << size;
  }
}

TEST(Units, FiguresKeepThreeDigits) {
  EXPECT_EQ(format_size(1536), "1.5 KiB");
  EXPECT_EQ(format_size(100 * MiB), "100 MiB");
  EXPECT_EQ(format_traffic(1'234'000'000), "1.23 GB");
  EXPECT_EQ(format_figure(0.047812), "0.0478");
  EXPECT_EQ(format_rate(0.048), "48 Mbit/s");
}

TEST(Ranges, HostsFoldAsInSlurm) {
  EXPECT_EQ(format_hosts({"n2", "n1", "n3", "n10", "n9", "login"}), "login,n[1-3,9-10]");
  EXPECT_EQ(format_hosts({"n099", "n100", "n101"}), "n[099-101]");
  EXPECT_EQ(format_hosts({"r1-n1.lab", "r1-n2.lab", "r2-n1.lab"}), "r1-n[1-2].lab,r2-n1.lab");
  EXPECT_EQ(format_hosts({"n", "n1", "n1"}), "n,n1");
  EXPECT_EQ(format_ranks({3, 1, 2, 7}), "ranks 1-3,7");
}

TEST(Text, ShellWordsAndTerminalsAreSafe) {
  EXPECT_EQ(shell_word("NCCL_SOCKET_IFNAME==eth0"), "NCCL_SOCKET_IFNAME==eth0");
  EXPECT_EQ(shell_word("a'b $(c)"), R"x('a'\''b $(c)')x");
  EXPECT_EQ(printable("é\x1b[2J\xc2\x9b\xff"), "é?[2J" + std::string(3, '?'));
}

TEST(Statistics, MatchFiguresWorkedOutOnPaper) {
  const std::vector<double> values{2, 4, 4, 4, 5, 5, 7, 9};
  EXPECT_DOUBLE_EQ(mean(values), 5);
  EXPECT_DOUBLE_EQ(median(values), 4.5);
  EXPECT_NEAR(standard_deviation(values), 2.138, 0.001);
  EXPECT_DOUBLE_EQ(percentile(values, 50), 4);
  EXPECT_DOUBLE_EQ(percentile(values, 99), 9);
}

TEST(Files, AWriteFollowsLinksKeepsPermissionsAndLeavesNoDraft) {
  namespace fs = std::filesystem;
  const fs::path dir = fs::path(testing::TempDir()) / ("files-" + std::to_string(::getpid()));
  fs::create_directories(dir);
  write_file(dir / "real", "old");
  fs::permissions(dir / "real", fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("real", dir / "link");

  require_writable(dir / "link");
  EXPECT_EQ(read_file(dir / "real"), "old");
  write_file(dir / "link", "new");
  EXPECT_EQ(read_file(dir / "real"), "new");
  EXPECT_EQ(fs::status(dir / "real").permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_THROW(require_writable(dir), InputError);
  EXPECT_THROW(require_writable(dir / "missing" / "file"), InputError);
  EXPECT_EQ(fs::remove_all(dir), 3U);
}

}  // namespace
}  // namespace ncclbench
