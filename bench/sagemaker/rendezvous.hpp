#pragma once

#include <vector>

#include "bench/sagemaker/config.hpp"
#include "bench/sagemaker/keepalive.hpp"
#include "bench/sagemaker/request.hpp"

namespace ncclbench::sagemaker {

// Each host calls the first, and they swap cards. A card is taken only from an address of the listed host
// that it names. Both functions throw Trouble at the end of `TrainingRequest::wait`, and Interrupted.

/// On the first host. Those who came stay in `workers` where others do not, to be told why the job ends.
void receive_workers(const Resources& resources, const TrainingRequest& request, const SshServer& server,
                     std::vector<KeepaliveConnection>& workers);

/// On every other host.
KeepaliveConnection call_leader(const Resources& resources, const TrainingRequest& request,
                                const SshServer& server);

}  // namespace ncclbench::sagemaker
