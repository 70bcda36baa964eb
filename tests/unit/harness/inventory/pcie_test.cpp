#include <gmock/gmock.h>

#include "harness/inventory/rdma_ports.hpp"
#include "harness/inventory/topology.hpp"
#include "results/analysis/locality.hpp"
#include "results/common/files.hpp"

namespace ncclbench::inventory {
namespace {

class MadeUpRoot : public testing::Test {
 protected:
  ~MadeUpRoot() override { std::filesystem::remove_all(root); }

  void put(const std::filesystem::path& file, const std::string& text) const {
    std::filesystem::create_directories((root / file).parent_path());
    write_file(root / file, text);
  }

  void put_link(const std::string& address, int lanes, int most_lanes) const {
    const std::filesystem::path dir = "bus/pci/devices/" + address;
    for (const char* speed : {"current_link_speed", "max_link_speed"}) put(dir / speed, "32.0 GT/s PCIe\n");
    put(dir / "current_link_width", std::to_string(lanes) + "\n");
    put(dir / "max_link_width", std::to_string(most_lanes) + "\n");
  }

  PciDevice device_below_switch() const {
    PciDevice device{.address = "nic", .bridges = {"host", "root", "up", "down"}};
    read_pcie(device, root);
    return device;
  }

  const std::filesystem::path root = testing::TempDir() + "root-" + std::to_string(::getpid());
};

TEST_F(MadeUpRoot, ALinkIsHeldAgainstBothItsEnds) {
  put_link("root", 16, 16);
  put_link("up", 16, 16);
  put_link("down", 8, 8);
  put_link("nic", 8, 16);
  const PciDevice in_narrow_slot = device_below_switch();
  EXPECT_EQ(in_narrow_slot.links.size(), 2U);
  EXPECT_EQ(analysis::degraded_link(in_narrow_slot), nullptr);

  put_link("up", 4, 16);
  const PciDevice below_bad_riser = device_below_switch();
  ASSERT_NE(analysis::degraded_link(below_bad_riser), nullptr);
  EXPECT_EQ(analysis::degraded_link(below_bad_riser)->address, "up");
}

TEST_F(MadeUpRoot, AcsIsFoundAlongTheChainOfCapabilities) {
  std::string config(4096, '\0');
  config.replace(0x100, 4, "\x01\x00\x01\x20", 4);                  // error reporting; the next is at 0x200
  config.replace(0x200, 8, "\x0d\x00\x01\x00\x1f\x00\x01\x00", 8);  // ACS, with source validation alone
  put("bus/pci/devices/down/config", config);
  EXPECT_THAT(device_below_switch().acs, testing::IsEmpty());
  config[0x206] = 0x1d;
  put("bus/pci/devices/down/config", config);
  put("bus/pci/devices/root/config", config);
  EXPECT_THAT(device_below_switch().acs, testing::ElementsAre("down"));
  put("bus/pci/devices/down/config", config.substr(0, 64));  // all that a user may read
  EXPECT_THAT(device_below_switch().acs, testing::IsEmpty());
}

TEST_F(MadeUpRoot, DmaBufNeedsTheOpenModuleAndARecentKernel) {
  Host host{.kernel = "5.15.0-91-generic", .rdma_ports = {{}}};
  const auto ways = [&] {
    look_for_gpudirect(host, root);
    return std::pair(host.peermem.value(), host.dmabuf.value());
  };
  put("proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  550.54.15\n");
  EXPECT_EQ(ways(), std::pair(false, true));
  host.kernel = "5.4.0";
  put("sys/module/nvidia_peermem/version", "550.54.15\n");
  EXPECT_EQ(ways(), std::pair(true, false));
}

}  // namespace
}  // namespace ncclbench::inventory
