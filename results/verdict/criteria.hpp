#pragma once

#include <map>
#include <optional>
#include <string>

#include "results/model/process.hpp"

namespace ncclbench::verdict {

/// What a host must reach. It is kept in `Report::options`, so that a stored report can be judged again.
struct Criteria {
  double tolerance = 0.15;          // of the fleet's or the baseline's bandwidth
  bool tightens_tolerance = false;  // as far as the noise allows
  std::optional<double> min_busbw_GBps;
  std::optional<double> max_latency_us;
  std::map<std::string, double> expected;  // by the kind of hardware, such as gpus or rails
};

/// Reads the options tolerance, min_busbw, max_latency and expect. Throws InputError.
Criteria criteria_from(const Settings& options);

}  // namespace ncclbench::verdict
