#pragma once

#include "harness/os/unique_fd.hpp"
#include "results/common/argv.hpp"

namespace ncclbench::launcher {

/// Listens where mpiexec would for its daemons, so that the hosts can try to connect. It never reads or
/// writes.
class CallbackListener {
 public:
  CallbackListener();

  /// Each with its prefix length. Empty where the caller's MCA parameters leave nothing to listen on.
  Argv addresses;
  int port = 0;

 private:
  os::UniqueFd socket_;
};

}  // namespace ncclbench::launcher
