#pragma once

#include "results/compare/comparison.hpp"
#include "results/render/page.hpp"

namespace ncclbench {

Page comparison_page(const Comparison& comparison);

}  // namespace ncclbench
