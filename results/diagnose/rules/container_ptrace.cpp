#include "results/diagnose/evidence.hpp"
#include "results/diagnose/fixes.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

Findings check_ptrace(const analysis::ReportIndex& report_index) {
  return from_events(
      report_index, ids::container_ptrace, "single-copy transfers between ranks are denied",
      "docker run --cap-add SYS_PTRACE ..., or turn single-copy transfers off: " +
          launch_with(report_index.report,
                      {{"OMPI_MCA_btl_vader_single_copy_mechanism", "none"}, {"UCX_TLS", "^cma"}}));
}

}  // namespace

Rule container_ptrace() {
  return {.id = ids::container_ptrace,
          .title = "Ranks may not read each other's memory",
          .explanation =
              "Open MPI and UCX copy large messages within a host through `process_vm_readv`, which Docker's "
              "default seccomp profile, a user namespace or Yama can forbid. Open MPI then prints `Read -1, "
              "expected N, errno = 1` for each message, and uses a slower method.",
          .check = check_ptrace};
}

}  // namespace ncclbench::diagnose::rules
