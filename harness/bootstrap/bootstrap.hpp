#pragma once

#include <memory>
#include <string>
#include <vector>

#include "harness/bootstrap/bootstrap_group.hpp"
#include "harness/bootstrap/pmix.hpp"

namespace ncclbench::bootstrap {

/// How a job's processes first find each other. It gives each process its rank, and a way to exchange a
/// little text, with which they open their own sockets (`BootstrapNetwork`). Nothing above this interface
/// knows how that is done. Every process must make every call, unless its comment says otherwise.
class Bootstrap {
 public:
  virtual ~Bootstrap() = default;

  // These need no other process.
  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// What is used, for messages and the report: "mpi" and "Open MPI v4.1.4".
  virtual std::string library() const = 0;
  virtual std::string version() const = 0;

  /// Every process's text, in order, by the way that depends least on the network under test.
  virtual std::vector<std::string> all_gather(const std::string& own) = 0;

  /// Carries the control messages where the processes cannot connect to each other's sockets.
  virtual BootstrapTransport& transport() = 0;

  /// The launcher's own channel, through which a job can be aborted. Null where there is none.
  virtual Pmix* launcher() = 0;

  virtual void finalize() = 0;
};

/// Calls MPI_Init. With `as_singleton`, the process forms a job of its own although Slurm started it.
std::unique_ptr<Bootstrap> start_mpi_bootstrap(bool as_singleton);

}  // namespace ncclbench::bootstrap
