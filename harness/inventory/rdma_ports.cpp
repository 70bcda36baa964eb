#include "harness/inventory/rdma_ports.hpp"

#include <fmt/format.h>

#include <cstdio>

#include "harness/inventory/sysfs.hpp"
#include "results/common/address.hpp"
#include "results/common/text.hpp"

namespace ncclbench::inventory {
namespace {

/// "ACTIVE" of "4: ACTIVE".
std::string without_code(const std::string& text) {
  return std::string(trim(text.substr(text.find(':') + 1)));
}

std::string link_target_name(const std::filesystem::path& link) {
  std::error_code ignored;
  return std::filesystem::read_symlink(link, ignored).filename();
}

/// "400 Gb/sec (4X NDR)". A port that is down shows its lowest rate, which means nothing.
void record_rate(RdmaPort& port, const std::string& text) {
  const std::vector<std::string> words = split(text, " (X)");
  if (words.size() < 3 || port.state == "DOWN") return;
  port.rate_Gbps = parse_number<double>(words[0]);
  port.lanes = parse_number<int>(words[2]);
}

std::vector<Gid> gids_in(const std::filesystem::path& dir) {
  std::vector<Gid> gids;
  for (const std::string& index : list_names(dir / "gids")) {
    const std::optional<IpAddress> address = IpAddress::parse(read_attribute(dir / "gids" / index));
    if (!address || address->text() == "::" || address->text() == "fe80::") continue;
    // Only the short form of an IPv4 address in IPv6 is known for one.
    gids.push_back({parse_number<int>(index).value_or(0), IpAddress::parse(address->text())->text(),
                    read_attribute(dir / "gid_attrs/types" / index),
                    read_attribute(dir / "gid_attrs/ndevs" / index)});
  }
  return gids;
}

/// The last 16 digits of "fe80:0000:0000:0000:e09d:7303:007a:4bd8".
std::string guid_in(const std::filesystem::path& file) {
  constexpr std::size_t digits = 16;
  std::string text = read_attribute(file);
  std::erase(text, ':');
  return text.size() < digits ? "" : text.substr(text.size() - digits);
}

std::string netdev_of(const RdmaPort& port, const std::filesystem::path& adapter) {
  for (const Gid& gid : port.gids) {
    if (!gid.netdev.empty()) return gid.netdev;
  }
  for (const std::string& netdev : list_names(adapter / "device/net")) {
    const auto place = parse_number<int>(read_attribute(adapter / "device/net" / netdev / "dev_port"));
    if (place.value_or(0) + 1 == port.number) return netdev;
  }
  return read_attribute(adapter / "parent");
}

RdmaPort describe_rdma_port(const std::filesystem::path& adapter, const std::string& number) {
  const std::filesystem::path dir = adapter / "ports" / number;
  RdmaPort port{.adapter = adapter.filename(),
                .number = parse_number<int>(number).value_or(1),
                .state = port_state(dir),
                .physical_state = without_code(read_attribute(dir / "phys_state")),
                .link_layer = read_attribute(dir / "link_layer"),
                .firmware = read_attribute(adapter / "fw_ver"),
                .board = read_attribute(adapter / "board_id"),
                .gids = gids_in(dir)};
  port.name = port.number == 1 ? port.adapter : fmt::format("{}:{}", port.adapter, port.number);
  if (link_target_name(adapter / "device/driver") == "efa") port.link_layer = "EFA";
  if (const std::string device = link_target_name(adapter / "device"); split(device, ":.").size() == 4)
    port.pci_address = device;
  port.guid = guid_in(port.link_layer == "InfiniBand" ? dir / "gids/0" : adapter / "node_guid");
  port.netdev = netdev_of(port, adapter);
  record_rate(port, read_attribute(dir / "rate"));
  return port;
}

}  // namespace

std::filesystem::path port_dir(const std::filesystem::path& sys, const RdmaPort& port) {
  return sys / "class/infiniband" / port.adapter / "ports" / std::to_string(port.number);
}

std::string port_state(const std::filesystem::path& dir) {
  return without_code(read_attribute(dir / "state"));
}

std::vector<RdmaPort> list_rdma_ports(const std::filesystem::path& sys) {
  std::vector<RdmaPort> ports;
  for (const std::string& name : list_names(sys / "class/infiniband")) {
    const std::filesystem::path adapter = sys / "class/infiniband" / name;
    for (const std::string& number : list_names(adapter / "ports"))
      ports.push_back(describe_rdma_port(adapter, number));
  }
  return ports;
}

void look_for_gpudirect(Host& host, const std::filesystem::path& root) {
  const std::string driver = read_attribute(root / "proc/driver/nvidia/version");
  if (driver.empty() || host.rdma_ports.empty()) return;
  constexpr std::array modules{"sys/module/nvidia_peermem", "sys/kernel/mm/memory_peers/nv_mem",
                               "sys/kernel/mm/memory_peers/nv_mem_nc"};
  host.peermem = std::ranges::any_of(
      modules, [&](const char* module) { return !read_attribute(root / module / "version").empty(); });
  // Red Hat has it in kernels whose numbers are older.
  std::pair<int, int> release;
  const bool known = std::sscanf(host.kernel.c_str(), "%d.%d", &release.first, &release.second) == 2;
  host.dmabuf = contains(driver, "Open Kernel Module") &&
                (!known || release >= std::pair(5, 12) || contains(host.kernel, ".el"));
}

}  // namespace ncclbench::inventory
