#pragma once

#include <string>

#include "results/model/report.hpp"

namespace ncclbench::reporters {

/// The hosts' interfaces and what the libraries will pick, and which network reaches which host how fast.
std::string render_set_up(const Report& report);

}  // namespace ncclbench::reporters
