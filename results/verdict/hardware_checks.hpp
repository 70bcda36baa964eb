#pragma once

#include <map>
#include <string>
#include <vector>

#include "results/analysis/report_index.hpp"
#include "results/verdict/criteria.hpp"

namespace ncclbench::verdict {

/// The names that --expect takes.
std::vector<std::string> expectable_hardware();

/// By host: what it lacks against the expected or most of the fleet, and its error counters that rose.
std::map<std::string, std::vector<std::string>> hardware_faults(const analysis::ReportIndex& report_index,
                                                                const Criteria& criteria);

/// By host: its NICs without a carrier that are on a network which other hosts use for the test.
std::map<std::string, std::vector<std::string>> dead_rails(const analysis::ReportIndex& report_index);

/// "mlx5_3 (0000:5e:00.0)", or just the name where no more is known.
std::string describe_adapter(const analysis::ReportIndex& report_index, const std::string& host,
                             const std::string& adapter);

}  // namespace ncclbench::verdict
