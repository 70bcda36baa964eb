// The part of topology.hpp that hwloc does not have.

#include "harness/inventory/sysfs.hpp"
#include "harness/inventory/topology.hpp"
#include "results/common/files.hpp"
#include "results/common/text.hpp"

namespace ncclbench::inventory {
namespace {

/// Of "32.0 GT/s PCIe" or "16". 0 for "Unknown".
double leading_figure(const std::filesystem::path& path) {
  const std::string text = read_attribute(path);
  return parse_number<double>(text.substr(0, text.find(' '))).value_or(0);
}

std::optional<PciLink> link_between(const std::filesystem::path& upper, const std::filesystem::path& lower) {
  const auto of_both = [&](const char* limit) {
    return std::min(leading_figure(upper / limit), leading_figure(lower / limit));
  };
  const PciLink link{.address = lower.filename(),
                     .speed_GTps = leading_figure(lower / "current_link_speed"),
                     .lanes = static_cast<int>(leading_figure(lower / "current_link_width")),
                     .full_speed_GTps = of_both("max_link_speed"),
                     .full_lanes = static_cast<int>(of_both("max_link_width"))};
  // A virtual function has no link of its own, and a hypervisor's bridges may claim less than is running.
  const bool is_real = link.speed_GTps > 0 && link.lanes > 0 && link.lanes <= link.full_lanes &&
                       link.speed_GTps <= link.full_speed_GTps;
  return is_real ? std::optional(link) : std::nullopt;
}

/// Walks the extended capabilities to that of Access Control Services, and looks at its control register.
bool redirects_peer_traffic(const std::string& config) {
  constexpr std::size_t first_capability = 0x100, control_offset = 6;
  constexpr unsigned acs_id = 0x0d, redirect_requests_or_completions = 0x0c;
  const auto word_at = [&](std::size_t at) {
    return static_cast<unsigned char>(config[at]) + 256U * static_cast<unsigned char>(config[at + 1]);
  };
  std::size_t at = first_capability;
  for (std::size_t steps = 0; steps < config.size() && at >= first_capability && at + 8 <= config.size();
       ++steps) {
    if (word_at(at) == acs_id) return (word_at(at + control_offset) & redirect_requests_or_completions) != 0;
    at = word_at(at + 2) >> 4U;
  }
  return false;
}

}  // namespace

void read_pcie(PciDevice& device, const std::filesystem::path& sys) {
  const std::filesystem::path devices = sys / "bus/pci/devices";
  // Below the host bridge come a root port and the two sides of each switch, so every other step is a link.
  std::vector<std::string> way = device.bridges;
  way.push_back(device.address);
  for (std::size_t upper = 1; upper + 1 < way.size(); upper += 2) {
    if (const std::optional<PciLink> link = link_between(devices / way[upper], devices / way[upper + 1]))
      device.links.push_back(*link);
    if (upper > 1 && redirects_peer_traffic(read_file(devices / way[upper] / "config").value_or("")))
      device.acs.push_back(way[upper]);
  }
}

}  // namespace ncclbench::inventory
