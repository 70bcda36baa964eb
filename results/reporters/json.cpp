#include "results/reporters/json.hpp"

#include "results/model/report_json.hpp"

namespace ncclbench::reporters {

std::string render_json(const Report& report) { return dump(report, 1) + "\n"; }

}  // namespace ncclbench::reporters
