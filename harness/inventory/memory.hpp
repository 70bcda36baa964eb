#pragma once

#include <cstdint>

namespace ncclbench::inventory {

/// The host memory that this process and its neighbors can still take, within a container's limit too.
std::uint64_t available_host_memory();

}  // namespace ncclbench::inventory
