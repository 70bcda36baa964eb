#include "results/diagnose/rule_registry.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "results/analysis/events.hpp"
#include "results/analysis/symptoms.hpp"
#include "results/common/messages.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/model/finding_ids.hpp"

namespace ncclbench::diagnose {
namespace {

/// A finding with the rule that made it.
struct RuleResult {
  const Rule* rule;
  Finding finding;
  bool stated_live = false;  // NCCL or CUDA itself named this fault to the run that it ended
};

bool follows_from(const RuleResult& effect, const RuleResult& cause) {
  const bool ends_run = effect.rule->id == ids::run_hang || effect.rule->id == ids::run_error;
  if (cause.stated_live && ends_run && cause.finding.severity == Severity::error) return true;
  return has(cause.rule->consequences, effect.rule->id) && cause.finding.severity != Severity::info;
}

/// The facts decide, unless the events show something more severe.
Findings judge(const Rule& rule, const analysis::ReportIndex& report_index) {
  Findings findings = rule.check != nullptr ? rule.check(report_index) : Findings();
  for (Finding& finding : findings)
    add_log_evidence_by_host(finding, report_index.events(std::string(rule.shown_by)));
  if (rule.check_events == nullptr || has_severity(findings, Severity::error)) return findings;
  Findings from_log = rule.check_events(report_index);
  if (!has_severity(findings, Severity::warning)) return from_log.empty() ? findings : from_log;
  if (!has_severity(from_log, Severity::error)) return findings;
  for (const Evidence& line : findings.front().evidence)
    add_evidence(from_log.front(), line.grade, line.text);
  return from_log;
}

/// By severity. A hang or an error that a later rule explains goes behind that, to be folded into it.
void sort_causes_first(std::vector<RuleResult>& results) {
  std::vector<RuleResult> explained;
  for (const std::string_view symptom : {ids::run_error, ids::run_hang}) {
    const auto effect =
        std::ranges::find(results, symptom, [](const RuleResult& result) { return result.rule->id; });
    const auto explains = [&](const RuleResult& other) {
      return other.finding.severity == Severity::error && other.rule->id != ids::run_error &&
             follows_from(*effect, other);
    };
    if (effect == results.end() || std::none_of(std::next(effect), results.end(), explains)) continue;
    explained.push_back(std::move(*effect));
    results.erase(effect);
  }
  std::ranges::move(explained, std::back_inserter(results));
  std::stable_sort(results.begin(), results.end(), [](const RuleResult& a, const RuleResult& b) {
    return a.finding.severity < b.finding.severity;
  });
}

RuleResult result_of_rule(const Rule& rule, Finding finding) {
  finding.id = rule.id;
  if (finding.guess) finding.summary.insert(0, guess_prefix);
  finding.ranks = sorted_unique(std::move(finding.ranks));
  finding.hosts = sorted_unique(std::move(finding.hosts));
  finding.interfaces = sorted_unique(std::move(finding.interfaces));
  finding.switches = sorted_unique(std::move(finding.switches));
  return {&rule, std::move(finding)};
}

Finding guessed_finding(const Rule& rule, const Event& hint) {
  Finding finding{
      .severity = Severity::error,
      .summary = fmt::format("no rule knows this error, but its words suggest this: {}", rule.title),
      .fix = fmt::format("check whether ncclbench explain {} describes your case; ncclbench "
                         "doctor under the same launcher checks the set-up",
                         rule.id),
      .guess = true};
  add_culprit(finding, hint);
  return result_of_rule(rule, std::move(finding)).finding;
}

void add_leading_symptom(Findings& findings, const analysis::ReportIndex& report_index) {
  const Event* symptom = analysis::leading_symptom(report_index.report);
  if (symptom == nullptr) return;
  if (symptom->kind == logged::cut_off && !symptom->details.contains("benchmark") &&
      has_severity(findings, Severity::warning))
    return;
  if (has_severity(findings, Severity::error)) {
    std::vector<Evidence>& evidence = findings.front().evidence;
    const auto shows_it = [&](const Evidence& line) { return line.text == analysis::quote(*symptom); };
    if (symptom->line && symptom->kind != logged::cut_off &&
        std::none_of(evidence.begin(), evidence.end(), shows_it))
      evidence.push_back({Grade::declared, "in consequence, " + analysis::quote(*symptom)});
    return;
  }
  const Event* hint = analysis::hint_for(report_index, *symptom);
  if (const Rule* guess = hint != nullptr ? find_rule(value_of(hint->details, "finding")) : nullptr) {
    findings.insert(findings.begin(), guessed_finding(*guess, *hint));
    return;
  }
  for (const Rule& rule : rule_registry()) {
    Findings own = rule.check_symptom != nullptr ? rule.check_symptom(report_index, *symptom) : Findings();
    if (own.empty()) continue;
    findings.insert(findings.begin(), result_of_rule(rule, std::move(own.front())).finding);
    return;
  }
}

/// A rule may leave a fatal line to another rule, which may then find no error. The job failed all the same.
void add_unclaimed_failure(Findings& findings, const Report& report) {
  if (!report.is_from_logs() || has_severity(findings, Severity::error)) return;
  for (const Event& event : report.events) {
    if (const Rule* rule = event.weight == Weight::fatal ? find_rule(event.kind) : nullptr) {
      findings.insert(findings.begin(), guessed_finding(*rule, event));
      return;
    }
  }
}

}  // namespace

const std::vector<Rule>& rule_registry() {
  static const std::vector<Rule> all{
#define RULE(function) rules::function(),
#include "results/diagnose/rules.def"
#undef RULE
  };
  return all;
}

const Rule* find_rule(std::string_view id) {
  const auto found = std::find_if(rule_registry().begin(), rule_registry().end(),
                                  [&](const Rule& rule) { return rule.id == id; });
  return found == rule_registry().end() ? nullptr : &*found;
}

Findings diagnose(const Report& report) {
  const analysis::ReportIndex report_index(report);
  std::vector<RuleResult> results;
  for (const Rule& rule : rule_registry()) {
    for (Finding& finding : judge(rule, report_index)) {
      results.push_back(result_of_rule(rule, std::move(finding)));
      results.back().stated_live = report.ending && !report_index.events(std::string(rule.id)).empty();
    }
  }
  // An error is never folded into a warning, since a cause is only looked for among the findings before it.
  sort_causes_first(results);

  std::vector<RuleResult> causes;
  for (RuleResult& result : results) {
    const auto cause = std::find_if(causes.begin(), causes.end(),
                                    [&](const RuleResult& other) { return follows_from(result, other); });
    if (cause == causes.end()) {
      causes.push_back(std::move(result));
      continue;
    }
    const Finding& effect = result.finding;
    print_verbose(
        fmt::format("{} follows from {}, so it is shown as evidence", effect.id, cause->finding.id));
    const Grade grade = effect.evidence.empty() ? Grade::observed : effect.evidence.front().grade;
    cause->finding.evidence.push_back({grade, fmt::format("{} ({})", effect.summary, effect.id)});
  }

  Findings findings;
  findings.reserve(causes.size());
  for (RuleResult& result : causes) findings.push_back(std::move(result.finding));
  add_leading_symptom(findings, report_index);
  add_unclaimed_failure(findings, report);
  return findings;
}

}  // namespace ncclbench::diagnose
