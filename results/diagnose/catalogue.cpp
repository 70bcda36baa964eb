#include "results/diagnose/catalogue.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "results/diagnose/evidence.hpp"
#include "results/diagnose/symptoms.hpp"
#include "results/diagnose/testimony.hpp"
#include "results/support/text.hpp"

namespace ncclbench {
namespace {

/// A finding with the rule that made it.
struct Ruling {
  const Rule* rule;
  Finding finding;
  bool stated_live = false;  // NCCL or CUDA itself named this fault to the run that it ended
};

bool follows_from(const Ruling& effect, const Ruling& cause) {
  const bool ends_run = effect.rule->id == "run.hang" || effect.rule->id == "run.error";
  if (cause.stated_live && ends_run && cause.finding.severity == Severity::error) return true;
  return has(cause.rule->consequences, effect.rule->id) && cause.finding.severity != Severity::info;
}

/// The facts decide, unless the events show something graver.
Findings judge(const Rule& rule, const Cluster& cluster) {
  Findings findings = rule.check != nullptr ? rule.check(cluster) : Findings();
  for (Finding& finding : findings) cite_each_host(finding, cluster.events(std::string(rule.shown_by)));
  if (rule.check_events == nullptr || has_severity(findings, Severity::error)) return findings;
  Findings from_log = rule.check_events(cluster);
  if (!has_severity(findings, Severity::warning)) return from_log.empty() ? findings : from_log;
  if (!has_severity(from_log, Severity::error)) return findings;
  for (const Evidence& line : findings.front().evidence)
    add_evidence(from_log.front(), line.grade, line.text);
  return from_log;
}

/// By severity. A hang or an error that a later rule explains goes behind that, to be folded into it.
void sort_causes_first(std::vector<Ruling>& rulings) {
  std::vector<Ruling> explained;
  for (const std::string_view symptom : {"run.error", "run.hang"}) {
    const auto effect =
        std::ranges::find(rulings, symptom, [](const Ruling& ruling) { return ruling.rule->id; });
    const auto explains = [&](const Ruling& other) {
      return other.finding.severity == Severity::error && other.rule->id != "run.error" &&
             follows_from(*effect, other);
    };
    if (effect == rulings.end() || std::none_of(std::next(effect), rulings.end(), explains)) continue;
    explained.push_back(std::move(*effect));
    rulings.erase(effect);
  }
  std::ranges::move(explained, std::back_inserter(rulings));
  std::stable_sort(rulings.begin(), rulings.end(),
                   [](const Ruling& a, const Ruling& b) { return a.finding.severity < b.finding.severity; });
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
    for (Finding& finding : judge(rule, cluster)) {
      rulings.push_back(ruling_of(rule, std::move(finding)));
      rulings.back().stated_live = report.ending && !cluster.events(std::string(rule.id)).empty();
    }
  }
  // An error is never folded into a warning, since a cause is only looked for among the findings before it.
  sort_causes_first(rulings);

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
