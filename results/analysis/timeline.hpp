#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/analysis/report_index.hpp"

namespace ncclbench::analysis {

/// The time of day in UTC, "05:12:33Z", of a moment that is given in seconds since the run started. In a run
/// of over a day, the date too.
std::string time_of_day(const Report& report, double time_s);

/// "05:12:33Z (31 s)".
std::string describe_moment(const Report& report, double time_s);

/// A link that went down during an acceptance test.
struct LinkFlap {
  std::string host;
  std::string device;
  std::uint64_t times = 0;
  std::vector<double> down_s;
  bool carries_data = false;  // it is one of the host's rails
  bool is_shared =
      false;  // the links of two more hosts went down in the same moment, as when a switch restarts
};

std::vector<LinkFlap> link_flaps(const ReportIndex& report_index);

/// "rail0 went down 3 times, at 05:12:33Z (31 s), ...".
std::string describe_flap(const Report& report, const LinkFlap& flap);

}  // namespace ncclbench::analysis
