#pragma once

#include <string>

#include "results/diagnose/rule.hpp"

namespace ncclbench::logs {

/// Every id with its title, a line each.
std::string render_rule_list();

std::string render_rule_page(const diagnose::Rule& rule);

/// docs/findings.md.
std::string render_rule_manual();

}  // namespace ncclbench::logs
