#pragma once

#include <filesystem>
#include <vector>

#include "bench/sagemaker/config.hpp"
#include "bench/sagemaker/keepalive.hpp"
#include "bench/sagemaker/request.hpp"
#include "results/model/report.hpp"

namespace ncclbench::sagemaker {

/// Has mpiexec and the launch check give ssh this configuration.
void log_in_with(const std::filesystem::path& ssh_config);

/// Checks the launch and runs the request on all hosts, until it ends, a host is lost or a signal comes. The
/// ranks keep `progress_file` up to date, so their rows outlast any of these. Throws InputError where they
/// refuse their options.
Report run_ranks(const Resources& resources, const TrainingRequest& request,
                 std::vector<KeepaliveConnection>& workers, const std::filesystem::path& hostfile,
                 const std::filesystem::path& progress_file);

}  // namespace ncclbench::sagemaker
