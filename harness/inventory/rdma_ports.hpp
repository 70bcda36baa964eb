#pragma once

#include <filesystem>
#include <vector>

#include "results/model/host.hpp"

namespace ncclbench::inventory {

/// What sysfs says, which a container sees even without the device files.
std::vector<RdmaPort> list_rdma_ports(const std::filesystem::path& sys = "/sys");

std::filesystem::path port_dir(const std::filesystem::path& sys, const RdmaPort& port);

/// ACTIVE, DOWN, INIT or ARMED.
std::string port_state(const std::filesystem::path& dir);

/// Opens each port through libibverbs, which is loaded now, and records its MTU, or why it cannot be opened.
void try_verbs(std::vector<RdmaPort>& ports);

/// Records `peermem` and `dmabuf`, where the host has ports and NVIDIA's driver.
void look_for_gpudirect(Host& host, const std::filesystem::path& root = "/");

}  // namespace ncclbench::inventory
