#pragma once

#include <span>
#include <string>

#include "results/model/report.hpp"
#include "results/reporters/page.hpp"

namespace ncclbench::reporters {

/// One line of progress.
std::string render_step(const std::string& step, std::span<const GroupTest> tests);

/// "7 of 8 hosts pass; n3 fails".
std::string summarize_verdicts(const Report& report);

/// The hosts by verdict, and the bad pairs that no host explains.
std::string render_verdicts(const Report& report);

/// An Open MPI hostfile of the hosts that passed.
std::string render_good_hosts(const Report& report);

Page acceptance_page(const Report& report);

}  // namespace ncclbench::reporters
