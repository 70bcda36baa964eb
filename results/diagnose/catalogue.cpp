#include "results/diagnose/catalogue.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "results/diagnose/symptoms.hpp"
#include "results/diagnose/testimony.hpp"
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

Findings judge(const Rule& rule, const Cluster& cluster) {
  Findings findings = rule.check != nullptr ? rule.check(cluster) : Findings();
  for (Finding& finding : findings) cite_each_host(finding, cluster.events(std::string(rule.shown_by)));
  if (rule.check_events == nullptr || has_severity(findings, Severity::warning)) return findings;
  Findings from_log = rule.check_events(cluster);
  return from_log.empty() ? findings : from_log;
}

Ruling ruling_of(const Rule& rule, Finding finding) {
  finding.id = rule.id;
  finding.ranks = sorted_unique(std::move(finding.ranks));
  finding.hosts = sorted_unique(std::move(finding.hosts));
  finding.interfaces = sorted_unique(std::move(finding.interfaces));
  return {&rule, std::move(finding)};
}

Finding guessed_finding(const Rule& rule, const Event& hint) {
  Finding finding{.severity = Severity::error,
                  .summary = fmt::format("no rule knows this error; a guess from its words: {}", rule.title),
                  .fix = fmt::format("see whether ncclbench explain {} fits; ncclbench doctor under the same "
                                     "launcher checks the set-up",
                                     rule.id)};
  accuse(finding, hint);
  return ruling_of(rule, std::move(finding)).finding;
}

void add_leading_symptom(Findings& findings, const Cluster& cluster) {
  const Event* symptom = leading_symptom(cluster.report);
  if (symptom == nullptr) return;
  if (has_severity(findings, Severity::error)) {
    std::vector<Evidence>& evidence = findings.front().evidence;
    const auto shows_it = [&](const Evidence& line) { return line.text == quote(*symptom); };
    if (symptom->line && std::none_of(evidence.begin(), evidence.end(), shows_it))
      evidence.push_back({Grade::declared, "in consequence, " + quote(*symptom)});
    return;
  }
  const Event* hint = hint_for(cluster, *symptom);
  if (const Rule* guess = hint != nullptr ? find_rule(value_of(hint->details, "finding")) : nullptr) {
    findings.insert(findings.begin(), guessed_finding(*guess, *hint));
    return;
  }
  for (const Rule& rule : catalogue()) {
    Findings own = rule.check_symptom != nullptr ? rule.check_symptom(cluster, *symptom) : Findings();
    if (own.empty()) continue;
    findings.insert(findings.begin(), ruling_of(rule, std::move(own.front())).finding);
    return;
  }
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

const Rule* find_rule(std::string_view id) {
  const auto found =
      std::find_if(catalogue().begin(), catalogue().end(), [&](const Rule& rule) { return rule.id == id; });
  return found == catalogue().end() ? nullptr : &*found;
}

Findings diagnose(const Report& report) {
  const Cluster cluster(report);
  std::vector<Ruling> rulings;
  for (const Rule& rule : catalogue()) {
    for (Finding& finding : judge(rule, cluster)) rulings.push_back(ruling_of(rule, std::move(finding)));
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
  add_leading_symptom(findings, cluster);
  return findings;
}

}  // namespace ncclbench
