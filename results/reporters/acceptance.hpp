#pragma once

#include <span>
#include <string>

#include "results/model/report.hpp"
#include "results/reporters/page.hpp"
#include "results/verdict/thresholds.hpp"

namespace ncclbench::reporters {

/// One line of progress.
std::string render_step(const std::string& time, const std::string& step, std::span<const GroupTest> tests);

/// "7 of 8 hosts pass; n3 fails".
std::string summarize_verdicts(const Report& report);

/// The hosts by verdict, and the bad pairs that no host explains.
std::string render_verdicts(const Report& report);

/// An Open MPI hostfile of the hosts that passed.
std::string render_good_hosts(const Report& report);

/// A line for each host that failed: its name, and then the first reason.
std::string render_bad_hosts(const Report& report);

/// One rail of one host.
struct RailSeries {
  const HostVerdict* host;
  std::string rail;  // empty for a test over all of them
  std::string adapter;
  std::string leaf;
  std::optional<double> busbw_GBps;  // the median of its pairs
};

/// At least one for each host.
std::vector<RailSeries> rail_series(const Report& report);

/// For each rail, the pairs of a small fleet or the hosts of a large one, ordered by switch.
std::vector<Section> rail_maps(const Report& report, const verdict::Thresholds& thresholds);

Page acceptance_page(const Report& report);

}  // namespace ncclbench::reporters
