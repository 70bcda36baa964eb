#include "results/model/process.hpp"

#include "results/common/text.hpp"

namespace ncclbench {

bool is_rdma_network(std::string_view network) {
  const std::string name = lower_case(network);
  // Google's are "FastSocket", "GPUDirectTCPX_v7" and "FasTrak", which is TCPXO.
  return !name.empty() && !contains(name, "socket") && !contains(name, "tcp") && !contains(name, "fastrak");
}

}  // namespace ncclbench
