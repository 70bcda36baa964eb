#pragma once

#include <vector>

#include "results/model/report.hpp"

namespace ncclbench::accept {

/// Records one round's slowest call and slowest pair, and the counters that rose meanwhile.
void add_to_timeline(Timeline& timeline, const std::vector<GroupTest>& round,
                     const std::vector<CounterRise>& rises);

/// Keeps a long burn-in's report from growing. `cycle` is the next. It, the one before and the first stay
/// whole. Of those between, only what a verdict rests on stays: the slowdowns, and for each host or pair the
/// first cycle in which it was bad.
void forget_old_tests(Report& report, int cycle);

}  // namespace ncclbench::accept
