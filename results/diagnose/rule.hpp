#pragma once

#include <string_view>
#include <vector>

#include "results/analysis/report_index.hpp"
#include "results/model/finding_ids.hpp"

namespace ncclbench::diagnose {

/// A rule detects one kind of problem and explains it. Its check functions read a report, from a live run or
/// from logs, and return findings; they measure nothing. To add a rule, write a file in rules/ and add a line
/// to rules.def.
struct Rule {
  std::string_view id;
  std::string_view title;        // one line
  std::string_view explanation;  // Markdown: what it means, how it is detected, what to do

  /// Returns nothing where the report lacks the facts that it needs. The registry fills in the id, and sorts
  /// the culprits.
  Findings (*check)(const analysis::ReportIndex&) = nullptr;

  /// Ids that follow from this one. Their findings are folded into this one's evidence.
  std::vector<std::string_view> consequences;

  /// Judges the events, which is most of what a log gives. Called where `check` found no error or warning.
  Findings (*check_events)(const analysis::ReportIndex&) = nullptr;

  /// Judges the symptom that best says how a logged job failed. That is the finding only where no rule has
  /// found an error, and else evidence for that error.
  Findings (*check_symptom)(const analysis::ReportIndex&, const Event& symptom) = nullptr;

  /// The kind of event that holds the log lines behind the facts that `check` judges.
  std::string_view shown_by;

  /// Its hosts have a fault of their own, so that a warning or an error decides their verdict in an
  /// acceptance test. That is not so for what only disturbs a test, such as a busy CPU.
  bool blames_host = false;
};

namespace rules {
#define RULE(function) Rule function();
#include "results/diagnose/rules.def"
#undef RULE
}  // namespace rules

}  // namespace ncclbench::diagnose
