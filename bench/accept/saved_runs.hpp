#pragma once

#include <vector>

#include "results/readers/read.hpp"

namespace ncclbench::accept {

/// Judges runs that exist already: acceptance reports, and sweeps or logs of one host, a pair or more.
/// `heading` has the label, command, criteria and baseline. Throws InputError.
Report judge_saved_runs(const std::vector<readers::Input>& inputs, const Report& heading);

/// The valid tests in a file or directory, for `Report::baseline`. Throws InputError where there is none.
std::vector<GroupTest> baseline_from(const readers::Input& input);

/// Throws InputError unless the report's baseline has a figure for one of these tests.
void require_comparable_baseline(const Report& report, const std::vector<GroupTest>& tests);

}  // namespace ncclbench::accept
