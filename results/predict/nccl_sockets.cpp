#include "results/predict/nccl_sockets.hpp"

#include "results/common/address.hpp"
#include "results/common/text.hpp"
#include "results/predict/name_filter.hpp"

namespace ncclbench::predict {
namespace {

constexpr std::size_t nccl_list_limit = 16;  // on the items of a setting, and on the interfaces chosen

/// Release 2.28 began to skip interfaces without a carrier, and to avoid libvirt's bridges.
bool is_before_2_28(const Process& process) { return has_nccl_before(28, process); }

Endpoints admitted_by(std::string_view list, const Host& host, const Process& process) {
  const NameFilter filter(list, nccl_list_limit);
  const std::string family = value_of(process.settings, "NCCL_SOCKET_FAMILY");
  const bool takes_dead_links = is_before_2_28(process);
  Endpoints endpoints = endpoints_of(host);
  std::erase_if(endpoints, [&](const Endpoint& endpoint) {
    return !(endpoint.interface->running || takes_dead_links) || endpoint.address == "::1" ||
           family == (endpoint.is_ipv6 ? "AF_INET" : "AF_INET6") || !filter.admits(endpoint.name);
  });
  endpoints = first_of_each_name(endpoints);
  endpoints.resize(std::min(endpoints.size(), nccl_list_limit));
  return endpoints;
}

/// The host of NCCL_COMM_ID, which is "host:port" or "[address%scope]:port".
std::string comm_id_host(const Process& process) {
  const std::string id = value_of(process.settings, "NCCL_COMM_ID");
  if (id.starts_with('[')) return id.substr(1, id.find(']') - 1);
  const std::string name = id.substr(0, id.find(':'));
  return name == "localhost" ? "127.0.0.1" : name;
}

/// The first address in the same subnet, whatever its state, its family or the other settings.
Endpoints beside_comm_id(const Host& host, const Process& process) {
  const std::string root = comm_id_host(process);
  for (const Endpoint& endpoint : endpoints_of(host)) {
    const bool scoped =
        endpoint.is_ipv6 && IpAddress::parse(endpoint.address).value_or(IpAddress{}).is_link_local();
    if (in_subnet(root, endpoint.subnet) && (!scoped || root.ends_with("%" + endpoint.name)))
      return {endpoint};
  }
  return {};
}

}  // namespace

Endpoints nccl_socket_endpoints(const Host& host, const Process& process) {
  const std::string list = value_of(process.settings, "NCCL_SOCKET_IFNAME");
  if (list.size() > 1) return admitted_by(list, host, process);

  Endpoints chosen = admitted_by("ib", host, process);
  if (chosen.empty()) chosen = beside_comm_id(host, process);
  for (const char* tier :
       {is_before_2_28(process) ? "^docker,lo" : "^docker,lo,virbr", "docker", "lo", "virbr"}) {
    if (chosen.empty()) chosen = admitted_by(tier, host, process);
  }
  return chosen;
}

std::optional<Endpoint> nccl_bootstrap_endpoint(const Host& host, const Process& process) {
  // A host name cannot be resolved here. It most likely lies on the network that the other settings choose.
  const std::string root = comm_id_host(process);
  const bool by_subnet =
      process.settings.contains("NCCL_COMM_ID") && (root.empty() || IpAddress::parse(root));
  const Endpoints chosen = by_subnet ? beside_comm_id(host, process) : nccl_socket_endpoints(host, process);
  return chosen.empty() ? std::nullopt : std::optional(chosen.front());
}

}  // namespace ncclbench::predict
