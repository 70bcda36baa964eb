#pragma once

#include <stdexcept>
#include <string>

#include "results/common/argv.hpp"
#include "results/common/units.hpp"
#include "results/model/report.hpp"

namespace ncclbench::sagemaker {

// What the hosts see of each other outside the ranks. The ids are those of the rule registry, and the fixes
// are those that SageMaker leaves to its users.

/// Ends a job with a diagnosis.
class JobError : public std::runtime_error {
 public:
  explicit JobError(Finding cause) : std::runtime_error(cause.summary), finding(std::move(cause)) {}
  Finding finding;
};

Finding names_unresolved(const Argv& hosts, const std::string& why, Seconds waited);
Finding hosts_absent(const Argv& hosts, const std::string& observer, const std::string& why, Seconds waited);
Finding host_silent(const std::string& host, const std::string& observer, Seconds silence);
Finding host_gone(const std::string& host);
Finding job_stopped(const std::string& signal, const std::string& host);

/// The report of a job that was ended for this cause, without what its ranks made of being ended.
Report ended_early(Report report, const Finding& cause);

}  // namespace ncclbench::sagemaker
