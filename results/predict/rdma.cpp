#include "results/predict/rdma.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>

#include "results/common/address.hpp"
#include "results/common/text.hpp"
#include "results/predict/name_filter.hpp"
#include "results/predict/open_mpi.hpp"

namespace ncclbench::predict {
namespace {

/// NCCL reads numbers as strtoll does, so that "true" is 0.
long nccl_number(const Settings& settings, const std::string& key, long otherwise) {
  const std::string text = value_of(settings, key);
  return text.empty() ? otherwise : std::strtol(text.c_str(), nullptr, 0);
}

std::string assignment_of(const Settings& settings, const std::string& key) {
  return fmt::format("{}={}", key, value_of(settings, key));
}

bool ucx_transports_allow_rdma(const std::string& list) {
  const std::vector<std::string> items = split(lower_case(list), "^,\\");
  if (list.starts_with('^')) return !has(items, "ib") && !(has(items, "rc") && has(items, "ud"));
  return items.empty() || std::ranges::any_of(items, [](const std::string& item) {
           return has(std::array{"all", "ib", "rc", "ud", "dc", "srd"}, item.substr(0, item.find('_')));
         });
}

/// UCX takes whole names such as mlx5_0:1, with network interfaces among them.
void apply_ucx_devices(RdmaChoice& choice, const Host& host, const std::string& list) {
  const std::vector<std::string> items = split(list, "^,");
  const bool excluding = list.starts_with('^');
  const auto is_port = [](const std::string& item, const RdmaPort& port) {
    return item == port.adapter || item == fmt::format("{}:{}", port.adapter, port.number);
  };
  for (const RdmaPort& port : host.rdma_ports) {
    const bool listed = std::ranges::any_of(items, [&](const auto& item) { return is_port(item, port); });
    if (items.empty() || has(items, "all") || listed != excluding) choice.admitted.push_back(&port);
    if (listed && !excluding) choice.named.push_back(&port);
  }
  for (const std::string& item : items) {
    const auto is_meant = [&](const RdmaPort& port) { return is_port(item, port); };
    if (!excluding && item != "all" && find_interface(host, item) == nullptr &&
        std::ranges::none_of(host.rdma_ports, is_meant))
      choice.unknown.push_back(item);
  }
}

std::string open_mpi_setting_against_rdma(const Settings& settings) {
  std::vector<std::string> parts;
  for (const char* framework : {"pml", "btl", "mtl"}) {
    const std::string value = value_of(settings, fmt::format("OMPI_MCA_{}", framework));
    if (!value.empty()) parts.push_back(fmt::format("{}={}", framework, value));
  }
  return fmt::format("Open MPI's {}", fmt::join(parts, " "));
}

}  // namespace

PortList RdmaChoice::usable() const {
  PortList ports = veto.empty() ? admitted : PortList();
  std::erase_if(ports, [](const RdmaPort* port) { return !port->is_active() || !port->obstacle.empty(); });
  return ports;
}

RdmaChoice nccl_rdma_choice(const Host& host, const Settings& settings) {
  constexpr std::size_t most_items = 32;
  RdmaChoice choice{.variable = "NCCL_IB_HCA"};
  const std::string list = value_of(settings, choice.variable);
  const NameFilter filter(list, most_items);
  // EFA is driven by a plug-in, which reads none of the NCCL_IB_ settings.
  const bool efa = std::ranges::any_of(host.rdma_ports, &RdmaPort::is_efa);
  for (const RdmaPort& port : host.rdma_ports) {
    if (efa ? port.is_efa() : filter.admits(port.adapter, port.number)) choice.admitted.push_back(&port);
  }
  for (const NameFilter::Item& item : filter.items) {
    if (efa || filter.excluding) break;
    bool found = false;
    for (const RdmaPort& port : host.rdma_ports) {
      if (!filter.matches(item, port.adapter, port.number)) continue;
      found = true;
      // Without a number, the name of an adapter says nothing of its second port.
      if (item.name == port.adapter && item.port.value_or(1) == port.number) choice.named.push_back(&port);
    }
    if (!found) choice.unknown.push_back(item.port ? fmt::format("{}:{}", item.name, *item.port) : item.name);
  }

  const std::string network = lower_case(value_of(settings, "NCCL_NET"));
  if (!efa && nccl_number(settings, "NCCL_IB_DISABLE", 0) != 0)
    choice.veto = assignment_of(settings, "NCCL_IB_DISABLE");
  if (efa && value_of(settings, "NCCL_NET_PLUGIN") == "none")
    choice.veto = assignment_of(settings, "NCCL_NET_PLUGIN");
  if (network == "socket") choice.veto = assignment_of(settings, "NCCL_NET");
  choice.insists = choice.veto.empty() && (network.starts_with("ib") || (!list.empty() && !filter.excluding));
  return choice;
}

RdmaChoice mpi_rdma_choice(const Host& host, const Process& process) {
  const Settings& settings = process.settings;
  RdmaChoice choice{.variable = "UCX_NET_DEVICES"};
  const std::string library = value_of(process.versions, "mpi");
  if ((library.empty() || library.starts_with("Open MPI")) && open_mpi_needs_tcp(host, settings)) {
    apply_ucx_devices(choice, host, "");
    choice.veto = open_mpi_setting_against_rdma(settings);
    return choice;
  }
  apply_ucx_devices(choice, host, value_of(settings, choice.variable));
  if (choice.admitted.empty() && choice.unknown.empty() && settings.contains(choice.variable))
    choice.veto = assignment_of(settings, choice.variable);
  const std::string transports = value_of(settings, "UCX_TLS");
  if (!ucx_transports_allow_rdma(transports)) choice.veto = assignment_of(settings, "UCX_TLS");
  const bool lists_transports = !transports.empty() && transports != "all" && !transports.starts_with('^');
  choice.insists = choice.veto.empty() && (value_of(settings, "OMPI_MCA_pml") == "ucx" || lists_transports ||
                                           !choice.named.empty() || !choice.unknown.empty());
  return choice;
}

int nccl_gid_index(const RdmaPort& port, const Process& process) {
  const Settings& settings = process.settings;
  if (const long index = nccl_number(settings, "NCCL_IB_GID_INDEX", -1); index >= 0)
    return static_cast<int>(index);
  if (has_nccl_before(21, process)) return 0;

  const bool wants_ipv6 = value_of(settings, "NCCL_IB_ADDR_FAMILY") == "AF_INET6";
  const std::string version = fmt::format("v{}", nccl_number(settings, "NCCL_IB_ROCE_VERSION_NUM", 2));
  const std::string range = value_of(settings, "NCCL_IB_ADDR_RANGE");
  for (const Gid& gid : port.gids) {
    const std::optional<IpAddress> address = IpAddress::parse(gid.address);
    if (address && address->is_ipv6 == wants_ipv6 && !(wants_ipv6 && address->is_link_local()) &&
        gid.type.ends_with(version) && (range.empty() || in_subnet(gid.address, range)))
      return gid.index;
  }
  return 0;
}

const Gid* routable_gid(const RdmaPort& port) {
  const Gid* ipv6 = nullptr;
  for (const Gid& gid : port.gids) {
    const std::optional<IpAddress> address = IpAddress::parse(gid.address);
    if (!address || address->is_link_local() || !gid.type.ends_with("v2")) continue;
    if (!address->is_ipv6) return &gid;
    if (ipv6 == nullptr) ipv6 = &gid;
  }
  return ipv6;
}

std::vector<std::string> port_names(const PortList& ports) {
  std::vector<std::string> names;
  names.reserve(ports.size());
  for (const RdmaPort* port : ports) names.push_back(port->name);
  return names;
}

}  // namespace ncclbench::predict
