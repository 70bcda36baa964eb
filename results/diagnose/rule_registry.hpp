#pragma once

#include <vector>

#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose {

const std::vector<Rule>& rule_registry();

/// Null where there is none.
const Rule* find_rule(std::string_view id);

/// What every rule makes of a report: the most severe first, and of those the root cause first.
Findings diagnose(const Report& report);

}  // namespace ncclbench::diagnose
