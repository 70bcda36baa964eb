#include "results/predict/endpoint.hpp"

#include <set>

#include "results/common/address.hpp"
#include "results/common/text.hpp"

namespace ncclbench::predict {

Endpoints endpoints_of(const Host& host) {
  Endpoints endpoints;
  for (const Interface& interface : host.interfaces) {
    for (const auto& [address, prefix_length, alias] : interface.addresses) {
      const bool is_ipv6 = contains(address, ":");
      endpoints.push_back({.interface = &interface,
                           .name = alias.empty() ? interface.name : alias,
                           .address = address,
                           .subnet = subnet_of(address, prefix_length.value_or(is_ipv6 ? 128 : 32)),
                           .is_ipv6 = is_ipv6});
    }
  }
  std::stable_partition(endpoints.begin(), endpoints.end(),
                        [](const Endpoint& endpoint) { return !endpoint.is_ipv6; });
  return endpoints;
}

Endpoints first_of_each_name(const Endpoints& endpoints) {
  Endpoints first;
  std::set<std::string> seen;
  for (const Endpoint& endpoint : endpoints) {
    if (seen.insert(endpoint.name).second) first.push_back(endpoint);
  }
  return first;
}

std::vector<std::string> devices_of(const Endpoints& endpoints) {
  std::vector<std::string> devices;
  for (const Endpoint& endpoint : endpoints) {
    if (!has(devices, endpoint.interface->name)) devices.push_back(endpoint.interface->name);
  }
  return devices;
}

}  // namespace ncclbench::predict
