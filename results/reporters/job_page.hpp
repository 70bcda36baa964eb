#pragma once

#include "results/model/report.hpp"
#include "results/reporters/page.hpp"

namespace ncclbench::reporters {

/// The page of somebody else's job, from `explain` or `inspect`: its ranks against its groups, with the
/// culprits marked.
Page job_page(const Report& report);

}  // namespace ncclbench::reporters
