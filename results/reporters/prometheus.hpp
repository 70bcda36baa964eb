#pragma once

#include <string>
#include <vector>

#include "results/compare/comparison.hpp"

namespace ncclbench::reporters {

// Prometheus' text format, in its base units, for node_exporter's textfile collector or a Pushgateway.

std::string render_prometheus(const std::vector<Report>& reports);
std::string render_prometheus(const compare::Comparison& comparison);

}  // namespace ncclbench::reporters
