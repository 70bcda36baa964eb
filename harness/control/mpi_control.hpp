#pragma once

#include "harness/control/control.hpp"

namespace ncclbench {

/// `Control` over MPI's own network, for where PMIx or the job's own sockets cannot be had.
class MpiControl final : public Control {
 public:
  void send(int to, const std::string& message) override;
  std::string receive(int from) override;
};

}  // namespace ncclbench
