#include "results/reporters/hardware_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "results/analysis/locality.hpp"
#include "results/common/ranges.hpp"
#include "results/common/text.hpp"

namespace ncclbench::reporters {
namespace {

using TextRow = std::vector<std::string>;

std::string aligned_columns(const std::vector<TextRow>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const TextRow& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const TextRow& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i)
      line += fmt::format("  {:<{}}", row[i].empty() ? "-" : row[i], widths[i]);
    text += "\n" + printable(line.substr(0, line.find_last_not_of(' ') + 1));
  }
  return text + "\n";
}

std::string number_or_blank(std::optional<int> number) { return number ? std::to_string(*number) : ""; }

std::string comma_list(const std::vector<std::string>& items) {
  return fmt::format("{}", fmt::join(items, ","));
}

std::string nic_title(const PciDevice& nic) {
  return !nic.adapters.empty()  ? comma_list(nic.adapters)
         : !nic.netdevs.empty() ? nic.netdevs.front()
                                : nic.address;
}

std::string nccl_port_use(const RdmaPort& port, const Prediction& predicted) {
  const auto index = predicted.nccl_gids.find(port.name);
  return index == predicted.nccl_gids.end() ? "NCCL" : fmt::format("NCCL (GID {})", index->second);
}

std::string health_words(const GpuHealth& health) {
  std::vector<std::string> words = health.slowdowns;
  for (const auto& [counter, count] : health.errors) words.push_back(fmt::format("{} {}", count, counter));
  if (!health.fault.empty()) words.push_back(health.fault);
  return words.empty() ? "ok" : fmt::format("{}", fmt::join(words, ", "));
}

}  // namespace

std::string render_rdma_ports(const Host& host, const Prediction& predicted) {
  if (host.rdma_ports.empty()) return "";
  std::vector<TextRow> rows{
      {"RDMA port", "link", "state", "Gbit/s", "lanes", "MTU", "firmware", "interface", "usable by"}};
  for (const RdmaPort& port : host.rdma_ports) {
    std::vector<std::string> users;
    if (has(predicted.nccl_rdma, port.name)) users.push_back(nccl_port_use(port, predicted));
    if (has(predicted.mpi_rdma, port.name)) users.emplace_back("MPI");
    rows.push_back(
        {port.name, port.is_roce() ? "RoCE" : port.link_layer,
         port.is_active() ? port.state : fmt::format("{} ({})", port.state, port.physical_state),
         port.rate_Gbps ? fmt::format("{:g}", *port.rate_Gbps) : "", number_or_blank(port.lanes),
         number_or_blank(port.mtu), port.firmware, port.netdev,
         port.obstacle.empty() ? fmt::format("{}", fmt::join(users, ", ")) : "none: " + port.obstacle});
  }
  const auto word = [](bool there) { return there ? "yes" : "no"; };
  return aligned_columns(rows) + (host.peermem && host.dmabuf
                                      ? fmt::format("  For GPUDirect: peermem {}, dma-buf {}\n",
                                                    word(*host.peermem), word(*host.dmabuf))
                                      : "");
}

std::string render_gpu_to_nic(const Host& host) {
  const analysis::DeviceList gpus = analysis::devices_of_kind(host, DeviceKind::gpu);
  analysis::DeviceList nics = analysis::devices_of_kind(host, DeviceKind::nic);
  if (gpus.empty() && nics.empty()) return "";
  const auto lacks_rdma = [](const PciDevice* nic) { return nic->adapters.empty(); };
  if (!std::ranges::all_of(nics, lacks_rdma)) std::erase_if(nics, lacks_rdma);

  std::vector<TextRow> rows{{"GPU", "address", "NUMA"}, {" ", " ", "NIC:"}};
  for (const PciDevice* nic : nics) {
    rows[0].push_back(nic_title(*nic));
    rows[1].push_back(number_or_blank(nic->numa_node));
  }
  rows[0].emplace_back("nearest");
  for (std::size_t index = 0; index < gpus.size(); ++index) {
    const PciDevice& gpu = *gpus[index];
    TextRow row{std::to_string(index), gpu.address, number_or_blank(gpu.numa_node)};
    std::map<analysis::Distance, std::vector<std::string>> by_distance;
    for (const PciDevice* nic : nics) {
      row.emplace_back(name(analysis::distance_between(gpu, *nic)));
      by_distance[analysis::distance_between(gpu, *nic)].push_back(nic_title(*nic));
    }
    row.push_back(by_distance.empty() ? "" : comma_list(by_distance.begin()->second));
    rows.push_back(std::move(row));
  }
  const char* legend = gpus.empty() ? "  There is no GPU.\n"
                       : nics.empty()
                           ? "  There is no NIC.\n"
                           : "  PIX one switch, PXB several, PHB one host bridge, NODE one NUMA node, "
                             "SYS across NUMA nodes\n";
  return aligned_columns(rows) + legend;
}

std::string render_placement(const analysis::ReportIndex& report_index, const Host& host) {
  std::vector<TextRow> ranks{{"rank", "CPUs", "NUMA", "GPU"}};
  std::map<std::string, const GpuHealth*> health;
  for (const Process* process : report_index.processes_on(host.name)) {
    std::vector<int> nodes;
    for (const NumaNode& node : host.numa_nodes) {
      if (std::ranges::find_first_of(node.cpus, process->cpus) != node.cpus.end())
        nodes.push_back(node.index);
    }
    std::vector<std::string> gpus;
    for (const Gpu& gpu : process->gpus) gpus.push_back(gpu.pci_address);
    ranks.push_back({format_numbers(report_index.ranks_of(*process)), format_numbers(process->cpus),
                     format_numbers(nodes), comma_list(gpus)});
    for (const GpuHealth& gpu : process->gpu_health) health[gpu.pci_address] = &gpu;
  }
  std::vector<TextRow> gpus{{"GPU at", "model", "NVLinks", "health"}};
  for (const auto& [address, gpu] : health)
    gpus.push_back({address, gpu->name, number_or_blank(gpu->nvlinks), health_words(*gpu)});
  return (health.empty() ? "" : aligned_columns(gpus)) +
         (host.numa_nodes.empty() ? "" : aligned_columns(ranks));
}

}  // namespace ncclbench::reporters
