#pragma once

#include <string>

#include "results/model/host.hpp"

namespace ncclbench::inventory {

/// This process's host. Its name is its node, which containers on one machine may share.
Host describe_host();

/// Equal exactly for processes that share a kernel and a network namespace.
std::string network_stack_id();

}  // namespace ncclbench::inventory
