#pragma once

#include <optional>
#include <string_view>

#include "results/model/report.hpp"

namespace ncclbench::launcher {

/// The first whole report that `--json -` has printed among a launch's other output.
std::optional<Report> captured_report(std::string_view output);

}  // namespace ncclbench::launcher
