#pragma once

#include <vector>

#include "bench/sagemaker/config.hpp"
#include "bench/sagemaker/keepalive.hpp"
#include "bench/sagemaker/request.hpp"

namespace ncclbench::sagemaker {

// Each host connects to the first, and they exchange ssh identities. An identity is accepted only from an
// address of the listed host that it names. Both functions throw JobError at the end of
// `TrainingRequest::wait`, and Interrupted.

/// On the first host. Hosts that connected stay in `workers` even if others never do, so that they can be
/// told why the job ends.
void receive_workers(const Resources& resources, const TrainingRequest& request, const SshServer& server,
                     std::vector<KeepaliveConnection>& workers);

/// On every other host.
KeepaliveConnection connect_to_leader(const Resources& resources, const TrainingRequest& request,
                                      const SshServer& server);

}  // namespace ncclbench::sagemaker
