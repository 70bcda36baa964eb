#pragma once

#include <string>
#include <vector>

#include "results/compare/comparison.hpp"

namespace ncclbench::reporters {

/// Google Benchmark's JSON, with names such as "all_reduce/float/sum/out_of_place/1024". Rows of one name are
/// its repetitions.
std::string render_gbench(const std::vector<Report>& reports);

/// The same with the configuration's label before each name, for `compare.py filters`.
std::string render_gbench(const compare::Comparison& comparison);

}  // namespace ncclbench::reporters
