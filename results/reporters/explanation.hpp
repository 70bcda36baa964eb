#pragma once

#include <string>

#include "results/model/report.hpp"
#include "results/reporters/findings_text.hpp"

namespace ncclbench::reporters {

/// What `explain` prints: the findings or, for a job that did not fail, a summary of what it used.
std::string render_explanation(const Report& report, Color color);

/// One sentence for a job that has no error or warning.
std::string summarize_job(const Report& report);

/// What is known of the job, each fact with its label.
std::vector<std::pair<std::string, std::string>> facts_of_job(const Report& report);

}  // namespace ncclbench::reporters
