#pragma once

#include "results/compare/comparison.hpp"
#include "results/reporters/page.hpp"

namespace ncclbench::reporters {

Page comparison_page(const compare::Comparison& comparison);

}  // namespace ncclbench::reporters
