#pragma once

#include <string>
#include <vector>

#include "results/model/host.hpp"

namespace ncclbench::predict {

/// One address of an interface, which is what both libraries choose among. The host must outlive it.
struct Endpoint {
  const Interface* interface = nullptr;
  std::string name;  // the alias where there is one
  std::string address;
  std::string subnet;
  bool is_ipv6 = false;
};

using Endpoints = std::vector<Endpoint>;

/// In the order of getifaddrs: every IPv4 address, then every IPv6 one.
Endpoints endpoints_of(const Host& host);

/// Those that are the first with their name.
Endpoints first_of_each_name(const Endpoints& endpoints);

/// The names of their interfaces, each once.
std::vector<std::string> devices_of(const Endpoints& endpoints);

}  // namespace ncclbench::predict
