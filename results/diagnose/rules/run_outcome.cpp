#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

// These stand in for a cause that no rule names, so outcome.cpp raises them after all rules have run.

namespace ncclbench::diagnose::rules {
namespace {

Findings check_unknown_failure(const analysis::ReportIndex& /*report_index*/, const Event& symptom) {
  Finding finding{.severity = Severity::error,
                  .summary = "the job failed, and no rule knows the cause; this is its first error",
                  .fix =
                      "if that is not the application's own error, run it again with NCCL_DEBUG=INFO, and "
                      "give every rank's output to ncclbench explain"};
  add_culprit(finding, symptom);
  return {finding};
}

}  // namespace

Rule run_failed() {
  return {.id = ids::run_failed,
          .title = "The run failed, and no rule names the cause",
          .explanation =
              "The benchmark or its launcher printed a failure, which the finding quotes. `ncclbench "
              "compare` fails on such a run, and ignores its results. NCCL's own log (`NCCL_DEBUG=INFO`) "
              "usually holds the cause.",
          .check_symptom = check_unknown_failure};
}

Rule run_incomplete() {
  return {.id = ids::run_incomplete,
          .title = "The run did not finish, and no rule names the cause",
          .explanation =
              "The log or report stops before the sweep did: the job hung, was killed, or is still running. "
              "`ncclbench compare` fails on such a run, and ignores its results."};
}

}  // namespace ncclbench::diagnose::rules
