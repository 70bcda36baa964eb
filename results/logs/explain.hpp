#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "results/model/report.hpp"

namespace ncclbench::logs {

/// What the logs, dumps and inspections of one job say, with its findings. Each path is a file, a directory
/// or "-". Throws InputError.
Report explain_logs(const std::vector<std::filesystem::path>& paths);

/// The findings for the output of a launch that is known to have failed: the root cause first, and always
/// an error. Takes any bytes, and none.
Findings explain_failed_launch(std::string_view output, const std::string& name = "output");

}  // namespace ncclbench::logs
