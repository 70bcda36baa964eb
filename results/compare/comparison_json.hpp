#pragma once

// Like json_fields.hpp, this header is for .cpp files only.

#include "results/compare/comparison.hpp"
#include "results/model/report_json.hpp"

namespace ncclbench::compare {

NCCLBENCH_DECLARE_JSON(Comparison);
NCCLBENCH_DECLARE_JSON(Night);

}  // namespace ncclbench::compare
