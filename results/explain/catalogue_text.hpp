#pragma once

#include <string>

#include "results/diagnose/rule.hpp"

namespace ncclbench {

/// Every id with its title, a line each.
std::string render_rule_list();

std::string render_rule_page(const Rule& rule);

/// docs/findings.md.
std::string render_rule_manual();

}  // namespace ncclbench
