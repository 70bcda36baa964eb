#pragma once

#include <string>

#include "results/analysis/report_index.hpp"

namespace ncclbench::reporters {

// Each of these is empty where the host has nothing to show.

std::string render_rdma_ports(const Host& host, const Prediction& predicted);

/// How far each GPU is from each RDMA adapter or, where there is none, from each NIC.
std::string render_gpu_to_nic(const Host& host);

/// Each rank's CPUs and GPU, with their NUMA nodes and what NVML says.
std::string render_placement(const analysis::ReportIndex& report_index, const Host& host);

}  // namespace ncclbench::reporters
