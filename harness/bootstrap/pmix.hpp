#pragma once

#include <memory>
#include <string>
#include <vector>

namespace ncclbench::bootstrap {

/// The launcher's own channel, which works where MPI's data network does not.
class Pmix {
 public:
  /// Joins the copy of PMIx that MPI has loaded, so it must follow MPI_Init. Null where there is none.
  static std::unique_ptr<Pmix> join(int processes);

  virtual ~Pmix() = default;

  /// Every process's text, in order.
  virtual std::vector<std::string> all_gather(const std::string& own) = 0;

  /// Must come before MPI_Finalize.
  virtual void leave() = 0;

  // Any thread may call these two. They block while the launcher is out of reach.
  virtual void ping_launcher() = 0;
  virtual void abort_job(int exit_code) = 0;
};

}  // namespace ncclbench::bootstrap
