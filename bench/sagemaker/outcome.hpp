#pragma once

#include <string>

#include "results/model/report.hpp"

namespace ncclbench::sagemaker {

/// What every host tells SageMaker at the end.
struct JobOutcome {
  ExitCode code = ExitCode::passed;
  std::string failure;     // at most 1,024 bytes of UTF-8, and empty where the job passed
  std::string properties;  // flat JSON that always has the same keys, for a pipeline's condition
};

JobOutcome outcome_of(const Report& report, bool strict);

/// For a job that has no report.
JobOutcome outcome_of(const std::exception& error);

/// "ncclbench metric: NAME=VALUE;" for each figure that the report has.
std::string metric_lines(const Report& report);

std::string pack_outcome(const JobOutcome& outcome);
JobOutcome unpack_outcome(const std::string& packed);

}  // namespace ncclbench::sagemaker
