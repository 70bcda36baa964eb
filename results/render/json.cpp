#include "results/render/json.hpp"

#include "results/model/report_json.hpp"

namespace ncclbench {

std::string render_json(const Report& report) { return dump(report, 1) + "\n"; }

}  // namespace ncclbench
