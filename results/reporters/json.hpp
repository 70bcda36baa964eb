#pragma once

#include <string>

#include "results/model/report.hpp"

namespace ncclbench::reporters {

std::string render_json(const Report& report);

}  // namespace ncclbench::reporters
