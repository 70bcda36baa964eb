#include "results/diagnose/rule.hpp"

// These stand in for a cause that no rule names, so outcome.cpp raises them after all rules have had their
// say.

namespace ncclbench::rules {

Rule run_failed() {
  return {
      .id = "run.failed",
      .title = "The run failed, and no rule names the cause",
      .explanation =
          "The benchmark or its launcher printed a failure, which the finding quotes. `ncclbench compare` "
          "fails on such a run, and leaves its figures out. NCCL's own log (`NCCL_DEBUG=INFO`) usually "
          "holds the cause."};
}

Rule run_incomplete() {
  return {.id = "run.incomplete",
          .title = "The run has no end, and no rule names the cause",
          .explanation =
              "The log or report stops before the sweep did: the job hung, was killed, or is still running. "
              "`ncclbench compare` fails on such a run, and leaves its figures out."};
}

}  // namespace ncclbench::rules
