#include <fmt/format.h>
#include <fmt/ranges.h>

#include "results/analysis/symptoms.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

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
  if (const analysis::Events& other = report_index.events(logged::ras_other_call); !other.empty()) {
    Finding finding{.severity = Severity::error, .fix = calls_fix};
    for (const Event* event : other) add_culprit_by_address(finding, report_index, *event);
    finding.summary = fmt::format("{} called {}, and the other ranks did not", culprits_of(finding),
                                  analysis::detail_of(other, "operation"));
    return {finding};
  }
  const bool may_be_cause = analysis::lacks_cause(report_index.report) ||
                            !report_index.events(ids::run_collective_mismatch).empty();
  for (const char* kind : {logged::timeout, logged::call}) {
    if (Findings compared = compare_calls(report_index.events(kind)); may_be_cause && !compared.empty())
      return compared;
  }
  return from_events(report_index, ids::run_collective_mismatch,
                     "the ranks disagree on a call or on the job's size", calls_fix);
}

}  // namespace

Rule run_collective_mismatch() {
  return {.id = ids::run_collective_mismatch,
          .title = "The ranks do not make the same calls",
          .explanation =
              "Ranks that differ in collective, size, type or count wait for each other forever, or exchange "
              "garbage. ncclbench compares their options before it measures anything.",
          .check = check_collective_mismatch,
          .consequences = {ids::run_hang, ids::run_error},
          .check_events = check_logged_calls};
}

}  // namespace ncclbench::diagnose::rules
