#include "results/compare/nightly.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "results/common/ranges.hpp"
#include "results/compare/configuration.hpp"
#include "results/compare/differences.hpp"
#include "results/compare/wording.hpp"
#include "results/model/finding_ids.hpp"

namespace ncclbench::compare {
namespace {

constexpr std::size_t pinned_nights = 3;
constexpr std::size_t recent_nights = 7;
constexpr double suspect_level = 0.05;

/// The good nights since the baseline was last moved.
std::vector<int> good_nights(const std::vector<Night>& nights) {
  std::vector<int> good;
  for (const Night& night : nights) {
    if (!night.rebaseline.empty()) good.clear();
    if (night.good) good.push_back(night.number);
  }
  return good;
}

std::vector<RunSet> baselines_of(const History& history) {
  const std::vector<int> good = good_nights(history.nights());
  if (good.empty()) return {};
  const std::vector<int> pinned(good.data(), good.data() + std::min(good.size(), pinned_nights));
  const std::vector<int> recent(good.data() + good.size() - std::min(good.size(), recent_nights),
                                good.data() + good.size());
  std::vector<RunSet> baselines;
  if (recent != pinned) baselines.push_back(history.load("recent good nights", recent));
  baselines.push_back(history.load("pinned baseline", pinned));
  if (baselines.back().reports.empty()) {
    throw InputError(fmt::format(
        "the reports of the pinned baseline (nights {}) are gone from {} or damaged: restore them, or use "
        "--rebaseline REASON",
        format_numbers(pinned), history.dir().string()));
  }
  std::erase_if(baselines, [](const RunSet& runs) { return runs.reports.empty(); });
  return baselines;
}

/// Whether tonight is probably slower, though perhaps not proven so. To reject every night that looks slow
/// would leave a noisy cluster with a baseline of lucky ones.
bool is_suspect(const Comparison& comparison) {
  const std::vector<Change>& changes = comparison.configurations.back().changes;
  return std::any_of(changes.begin(), changes.end(), [&](const Change& change) {
    const bool probably = change.whole_sweep && change.time_percent > comparison.threshold_percent &&
                          change.p_value.value_or(0) < suspect_level;
    return probably || change.verdict == Verdict::slower;
  });
}

int severity_rank(const Comparison& comparison) {
  return comparison.configurations.back().verdict == Verdict::slower ? 2 : is_suspect(comparison) ? 1 : 0;
}

Comparison against_baselines(std::vector<RunSet> baselines, const RunSet& tonight, CompareOptions options) {
  options.gate.false_alarm_rate /= static_cast<double>(baselines.size());
  std::vector<Comparison> comparisons;
  std::vector<std::string> notes;
  for (RunSet& baseline : baselines) {
    const std::string nights = fmt::format("{} (night{} {})", baseline.label,
                                           baseline.nights.front() == baseline.nights.back() ? "" : "s",
                                           format_numbers(baseline.nights));
    const Configuration& judged =
        comparisons.emplace_back(compare({std::move(baseline), tonight}, options)).configurations.back();
    notes.push_back(
        fmt::format("against the {}: {}{}", nights, name(judged.verdict),
                    judged.time_percent ? ", " + format_change(*judged.time_percent) + " time" : ""));
  }
  Comparison worst = *std::max_element(
      comparisons.begin(), comparisons.end(),
      [](const Comparison& a, const Comparison& b) { return severity_rank(a) < severity_rank(b); });
  worst.notes.insert(worst.notes.begin(), notes.begin(), notes.end());
  return worst;
}

/// Where the launches are noisy, a night can look slower by chance, or count as good although it is slower.
/// Its own probes and counters then tell whether it had tonight's fault already.
bool has_fault_of_tonight(const Night& night, const History& history, const RunSet& reference,
                          const Suspects& tonight, double threshold_percent) {
  if (night.verdict == Verdict::slower ||
      night.time_percent > std::max(threshold_percent, blind_threshold_percent))
    return true;
  if (tonight.empty()) return !night.good && night.time_percent > threshold_percent;
  return tonight.overlap(suspects_between(reference, history.load("", {night.number})));
}

/// Adds to tonight's regression the night since which every measured one has been slower, and what changed
/// then.
void name_first_bad_night(Comparison& comparison, const History& history) {
  constexpr std::ptrdiff_t most_nights_read = 60;
  const std::vector<Night>& nights = history.nights();
  const std::vector<int> good = good_nights(nights);
  const auto finding = std::ranges::find(comparison.findings, ids::perf_regression, &Finding::id);
  if (good.empty() || finding == comparison.findings.end()) return;

  const RunSet reference = history.load("", {good.front()});
  const Suspects tonight = suspects_between(reference, history.load("", {nights.back().number}));
  auto first_bad = nights.rbegin();
  auto last_good = std::next(first_bad);
  for (; last_good->number > good.front(); ++last_good) {
    if (last_good->status != Status::ok && last_good->verdict != Verdict::slower) continue;
    const bool may_read = last_good - nights.rbegin() <= most_nights_read;
    if (!has_fault_of_tonight(*last_good, history, reference, may_read ? tonight : Suspects(),
                              comparison.threshold_percent))
      break;
    first_bad = last_good;
  }

  comparison.first_bad_night = first_bad->number;
  const RunSet before = history.load("", {last_good->number});
  const RunSet after = history.load("", {first_bad->number});
  std::vector<Evidence> evidence{
      {Grade::observed,
       fmt::format("the first bad night is night {} ({}); the last good one is night {} ({})",
                   first_bad->number, first_bad->started_at, last_good->number, last_good->started_at)}};
  if (!before.reports.empty() && !after.reports.empty()) {
    for (const Difference& difference : differences_between({&before, &after})) {
      const std::string change = describe_difference(difference, 0, 1);
      std::erase_if(finding->evidence, [&](const Evidence& told) { return told.text == change; });
      evidence.push_back({Grade::declared, "changed that night: " + change});
    }
    if (evidence.size() == 1)
      evidence.push_back({Grade::declared, "nothing that is recorded changed that night"});
  }
  finding->evidence.insert(finding->evidence.begin(), evidence.begin(), evidence.end());
  finding->fix += ". If the change is intended, accept it with --rebaseline REASON";
}

}  // namespace

Comparison without_baseline(const RunSet& tonight, const Gate& gate) {
  Comparison comparison{.threshold_percent = gate.threshold_percent,
                        .configurations = {describe_configuration(tonight, series_of(tonight))},
                        .findings = errors_of(tonight)};
  const bool usable = comparison.findings.empty();
  if (usable) comparison.best = tonight.label;
  comparison.configurations.front().verdict = usable ? Verdict::baseline : Verdict::unclear;
  comparison.configurations.front().reason =
      usable ? "later nights are compared with this one" : "a night with an error cannot be the baseline";
  return comparison;
}

Comparison gate_night(History& history, const std::vector<Report>& tonight, const NightlyOptions& options) {
  Night night{.number = history.next_number(),
              .started_at = tonight.at(0).started_at.empty() ? options.now : tonight.front().started_at};
  const RunSet runs{.label = fmt::format("night {}", night.number), .reports = tonight};
  std::vector<RunSet> baselines = options.rebaseline.empty() ? baselines_of(history) : std::vector<RunSet>();
  Comparison comparison = baselines.empty() ? without_baseline(runs, options.compare.gate)
                                            : against_baselines(std::move(baselines), runs, options.compare);

  const Configuration& judged = comparison.configurations.back();
  night.status = judged.status;
  night.verdict = judged.verdict;
  night.good = exit_code_of(comparison, false) == ExitCode::passed && !is_suspect(comparison);
  if (night.good) night.rebaseline = options.rebaseline;
  night.sustained_busbw_GBps = judged.sustained_busbw_GBps;
  night.latency_us = judged.latency_us;
  night.time_percent = judged.time_percent;
  history.add(night, tonight);

  comparison.nights = history.nights();
  if (!night.rebaseline.empty())
    comparison.notes.push_back("the baseline has moved to this night: " + night.rebaseline);
  name_first_bad_night(comparison, history);
  for (const std::string& note : history.notes()) comparison.notes.push_back(note);
  return comparison;
}

Report never_started(const std::string& file) {
  return {.status = Status::incomplete,
          .findings = {{.id = ids::run_incomplete,
                        .severity = Severity::error,
                        .summary = "a launch never started",
                        .evidence = {{Grade::observed, "it left no report at " + file}},
                        .fix = "give the launcher's output to `ncclbench explain`, and check that the first "
                               "rank's host can write that file"}}};
}

}  // namespace ncclbench::compare
