#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/compare/comparison.hpp"
#include "results/reporters/page.hpp"

namespace ncclbench::reporters {

// What the page of reports and that of a comparison share.

/// "-" for what is unknown.
Cell figure_cell(std::optional<double> value);
Cell status_cell(Status status);

/// Adds the time of a step to a table with a row for each configuration, where any is a replay.
void add_step_column(Table& table, const std::vector<compare::Configuration>& configurations);

/// The curves of several configurations that belong in one chart.
struct CurveGroup {
  compare::SeriesKey series;
  std::vector<std::pair<std::size_t, const compare::Curve*>> curves;  // each with its configuration's place
};

/// Out of place first.
std::vector<CurveGroup> group_curves(const std::vector<compare::Configuration>& configurations);

/// Bandwidth and time against size, and the ratio to the baseline where there is one. None for a step.
std::vector<Chart> charts_of(const CurveGroup& group,
                             const std::vector<compare::Configuration>& configurations);

/// When and how a run was started, and all that could bear on its figures.
Section setup_section(const Report& report, const std::string& label, bool is_detail);

/// Which interface carried the bytes.
Section traffic_section(const std::vector<compare::Configuration>& configurations);

}  // namespace ncclbench::reporters
