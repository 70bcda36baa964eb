#include "results/diagnose/catalogue.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "results/support/text.hpp"

namespace ncclbench {
namespace {

/// A finding with the rule that made it.
struct Ruling {
  const Rule* rule;
  Finding finding;
};

bool follows_from(const Ruling& effect, const Ruling& cause) {
  return has(cause.rule->consequences, effect.rule->id) && cause.finding.severity != Severity::info;
}

}  // namespace

const std::vector<Rule>& catalogue() {
  static const std::vector<Rule> all{
#define RULE(function) rules::function(),
#include "results/diagnose/rules.def"
#undef RULE
  };
  return all;
}

Findings diagnose(const Report& report) {
  const Cluster cluster(report);
  std::vector<Ruling> rulings;
  for (const Rule& rule : catalogue()) {
    if (rule.check == nullptr) continue;
    for (Finding& finding : rule.check(cluster)) {
      finding.id = rule.id;
      finding.ranks = sorted_unique(std::move(finding.ranks));
      finding.hosts = sorted_unique(std::move(finding.hosts));
      finding.interfaces = sorted_unique(std::move(finding.interfaces));
      rulings.push_back({&rule, std::move(finding)});
    }
  }
  // An error is never folded into a warning, since a cause is only looked for among the findings before it.
  std::stable_sort(rulings.begin(), rulings.end(),
                   [](const Ruling& a, const Ruling& b) { return a.finding.severity < b.finding.severity; });

  std::vector<Ruling> causes;
  for (Ruling& ruling : rulings) {
    const auto cause = std::find_if(causes.begin(), causes.end(),
                                    [&](const Ruling& other) { return follows_from(ruling, other); });
    if (cause == causes.end()) {
      causes.push_back(std::move(ruling));
      continue;
    }
    const Finding& effect = ruling.finding;
    const Grade grade = effect.evidence.empty() ? Grade::observed : effect.evidence.front().grade;
    cause->finding.evidence.push_back({grade, fmt::format("{} ({})", effect.summary, effect.id)});
  }

  Findings findings;
  findings.reserve(causes.size());
  for (Ruling& ruling : causes) findings.push_back(std::move(ruling.finding));
  return findings;
}

}  // namespace ncclbench
