#pragma once

// How NCCL picks network interfaces. tests/cluster/test_prediction.py checks this against the real library.

#include <optional>

#include "results/model/process.hpp"
#include "results/predict/endpoint.hpp"

namespace ncclbench::predict {

/// The address of NCCL's bootstrap. Nothing where NCCL will fail for lack of an interface.
std::optional<Endpoint> nccl_bootstrap_endpoint(const Host& host, const Process& process);

/// The candidates of the Socket transport.
Endpoints nccl_socket_endpoints(const Host& host, const Process& process);

}  // namespace ncclbench::predict
