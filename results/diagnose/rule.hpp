#pragma once

#include <string_view>
#include <vector>

#include "results/analysis/report_index.hpp"
#include "results/model/finding_ids.hpp"

namespace ncclbench::diagnose {

/// One kind of finding. Each is a file in rules/ and a line in rules.def.
struct Rule {
  std::string_view id;
  std::string_view title;        // one line
  std::string_view explanation;  // Markdown: what it means, how it is told, what to do

  /// Stays silent on facts that it does not have. The catalogue fills in the id, and sorts the culprits.
  Findings (*check)(const analysis::ReportIndex&) = nullptr;

  /// Ids that follow from this one. Their findings are folded into this one's evidence.
  std::vector<std::string_view> consequences;

  /// Judges the events, which is most of what a log gives. Asked where `check` has raised no alarm.
  Findings (*check_events)(const analysis::ReportIndex&) = nullptr;

  /// Judges the symptom that best says how a logged job failed. That is the finding only where no rule has
  /// found an error, and else evidence for that error.
  Findings (*check_symptom)(const analysis::ReportIndex&, const Event& symptom) = nullptr;

  /// The kind of event that holds the log lines behind the facts that `check` judges.
  std::string_view shown_by;
};

namespace rules {
#define RULE(function) Rule function();
#include "results/diagnose/rules.def"
#undef RULE
}  // namespace rules

}  // namespace ncclbench::diagnose
