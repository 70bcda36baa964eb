#pragma once

#include "harness/bootstrap/bootstrap_group.hpp"

namespace ncclbench::bootstrap {

/// `BootstrapTransport` over MPI's own network, for where PMIx or the job's own sockets cannot be had.
class MpiTransport final : public BootstrapTransport {
 public:
  void send(int to, const std::string& message) override;
  std::string receive(int from) override;
};

}  // namespace ncclbench::bootstrap
