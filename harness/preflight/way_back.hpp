#pragma once

#include "harness/descriptor.hpp"
#include "results/launch/words.hpp"

namespace ncclbench {

/// Listens where mpiexec would for its daemons, so that the hosts can try to connect. It never reads or
/// writes.
class WayBack {
 public:
  WayBack();

  /// Each with its prefix length. Empty where the caller's MCA parameters leave nothing to listen on.
  Words addresses;
  int port = 0;

 private:
  Descriptor socket_;
};

}  // namespace ncclbench
