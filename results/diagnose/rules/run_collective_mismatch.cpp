#include <fmt/format.h>
#include <fmt/ranges.h>

#include "results/analysis/symptoms.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"
#include "results/diagnose/wait_findings.hpp"

namespace ncclbench::diagnose::rules {
namespace {

constexpr const char* calls_fix =
    "make every rank call the same collectives in the same order with the same shapes: look for branches on "
    "the rank or the data, and for uneven batches. "
    "TORCH_DISTRIBUTED_DEBUG=DETAIL checks each call";

Findings check_collective_mismatch(const analysis::ReportIndex& report_index) {
  Finding finding{.severity = Severity::error, .fix = "give every rank the same options"};
  const auto keys = flag_differing_settings(finding, report_index, &Process::options,
                                            [](const std::string& key) { return key != "timeout"; });
  if (keys.empty()) return {};
  finding.summary = fmt::format("{} would make different calls from the rest: the options differ in {}",
                                culprits_of(finding), fmt::join(keys, ", "));
  if (has(keys, "split"))
    finding.fix += ", and NCCL_TESTS_SPLIT too: mpiexec only passes it to other hosts with -x";
  return {finding};
}

/// "ALLREDUCE of 1024 elements". Some operations rightly differ between ranks in their count, or altogether.
std::string describe_call(const Event& event) {
  const std::string operation = value_of(event.details, "operation");
  const std::string lower = lower_case(operation);
  if (has(analysis::Phrases{"", "send", "recv", "coalesced"}, lower)) return "";
  const bool uneven = has(analysis::Phrases{"gather", "scatter"}, lower) || lower.starts_with("alltoall") ||
                      !event.details.contains("count");
  return uneven ? operation : fmt::format("{} of {} elements", operation, event.details.at("count"));
}

/// Of the ranks that stand at one sequence number, those that make another call than most.
Findings compare_calls(const analysis::Events& events) {
  std::map<std::string, std::map<std::string, analysis::Events>> by_sequence;
  for (const Event* event : events) {
    const std::string call = describe_call(*event);
    if (!call.empty()) by_sequence[value_of(event->details, "sequence")][call].push_back(event);
  }
  for (const auto& [sequence, calls] : by_sequence) {
    const auto usual = std::max_element(calls.begin(), calls.end(), [](const auto& a, const auto& b) {
      return a.second.size() < b.second.size();
    });
    Finding finding{.severity = Severity::error, .fix = calls_fix};
    for (const auto& [call, callers] : calls) {
      // One rank in two calls of one number is in two communicators.
      const bool same_rank = callers.front()->rank && callers.front()->rank == usual->second.front()->rank;
      if (call == usual->first || same_rank) continue;
      for (const Event* caller : callers) add_culprit(finding, *caller);
      finding.summary = fmt::format("at call {}, {} made {} and others {}", sequence, culprits_of(finding),
                                    call, usual->first);
    }
    if (finding.evidence.empty()) continue;
    add_log_evidence(finding, *usual->second.front());
    return {finding};
  }
  return {};
}

Findings check_logged_calls(const analysis::ReportIndex& report_index) {
  if (Findings waits = findings_from_waits(report_index, ids::run_collective_mismatch); !waits.empty()) {
    waits.front().fix = calls_fix;
    return waits;
  }
  const bool may_be_cause = analysis::lacks_cause(report_index.report) ||
                            !report_index.events(ids::run_collective_mismatch).empty();
  for (const char* kind : {logged::timeout, logged::call}) {
    if (Findings compared = compare_calls(report_index.events(kind)); may_be_cause && !compared.empty())
      return compared;
  }
  Findings stated = from_events(report_index, ids::run_collective_mismatch,
                                "the ranks disagree on a call or on the job's size", calls_fix);
  // Gloo's check fails on the receiver. It is the one at fault only if dumps show its peers' calls to be as
  // usual.
  const std::optional<JobState>& job = report_index.report.job_state;
  const bool has_dumps = job && std::ranges::any_of(job->ranks, &RankState::has_dump);
  if (stated.empty() || has_dumps ||
      analysis::mentioning(report_index.events(ids::run_collective_mismatch), {"op.preamble.length"}).empty())
    return stated;
  Finding& finding = stated.front();
  finding.summary = culprits_of(finding) +
                    " was sent more data than its call takes, so it or a peer passed another size or type";
  finding.ranks.clear();
  finding.hosts.clear();
  return stated;
}

}  // namespace

Rule run_collective_mismatch() {
  return {.id = ids::run_collective_mismatch,
          .title = "The ranks do not make the same calls",
          .explanation =
              "Ranks that differ in collective, size, type or count wait for each other forever, or exchange "
              "garbage. ncclbench compares their options before it measures anything. In another job, Flight "
              "Recorder dumps show each rank's latest calls, and RAS how many of each kind it has launched. "
              "The smaller side is named. Between equal sides, and among ranks that wait for each other in "
              "different groups, it is the rank that broke with its own earlier order of calls.",
          .check = check_collective_mismatch,
          .consequences = {ids::run_hang, ids::run_error},
          .check_events = check_logged_calls};
}

}  // namespace ncclbench::diagnose::rules
