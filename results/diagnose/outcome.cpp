#include "results/diagnose/outcome.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "results/accept/verdicts.hpp"
#include "results/diagnose/catalogue.hpp"
#include "results/diagnose/expectation.hpp"
#include "results/diagnose/networks.hpp"
#include "results/model/event_kinds.hpp"
#include "results/support/text.hpp"
#include "results/support/units.hpp"

namespace ncclbench {
namespace {

std::string how_far_it_got(const Report& report) {
  if (report.results.empty()) return "no size was measured";
  return "the last size measured was " + format_size(report.results.back().bytes);
}

Finding failed_run(const Report& report) {
  Finding finding{.id = "run.failed",
                  .severity = Severity::error,
                  .summary = "the run failed; " + how_far_it_got(report),
                  .fix = "run it again with NCCL_DEBUG=INFO, and give the log to `ncclbench explain`"};
  for (const Event& event : report.events) {
    if (event.kind != failure_event || finding.evidence.size() >= 2) continue;
    const std::string place = event.line ? fmt::format("line {}: ", *event.line) : "";
    finding.evidence.push_back({Grade::declared, place + event.text});
  }
  return finding;
}

Finding incomplete_run(const Report& report) {
  return {.id = "run.incomplete",
          .severity = Severity::error,
          .summary = "the run did not finish; " + how_far_it_got(report),
          .fix =
              "look for a time limit or a killed rank in the job's log; `ncclbench doctor` checks for what "
              "hangs"};
}

}  // namespace

void draw_conclusions(Report& report) {
  report.summary = summarize(report.results);
  report.expected = expectation_of(report);
  if (report.kind == "accept") enter_verdicts(report);
  report.findings = diagnose(report);
  const bool failed = has_severity(report.findings, Severity::error);
  report.status = report.ending ? Status::incomplete : failed ? Status::failed : Status::ok;
}

bool shows_dead_network(const Report& report) {
  const Findings findings = diagnose(report);
  if (!has_severity(findings, Severity::error)) return false;
  const std::string& cause = findings.front().id;
  if (cause == "net.unreachable" || cause == "net.mtu")
    return std::ranges::any_of(report.paths,
                               [](const Path& path) { return !path.reachable || path.passing_mtu; });
  const auto has_stuck_socket = [](const Process& process) {
    return std::ranges::any_of(process.connections, is_stuck);
  };
  const auto is_failed_connection = [](const Event& event) { return event.kind == logged::connect_failed; };
  return cause.starts_with("nic.") && (std::ranges::any_of(report.processes, has_stuck_socket) ||
                                       std::ranges::any_of(report.events, is_failed_connection));
}

bool has_unequal_algorithms(const Report& report) {
  return report.backend == "nccl" && std::ranges::any_of(report.processes, [&](const Process& process) {
           return std::ranges::any_of(std::array{"NCCL_ALGO", "NCCL_PROTO"}, [&](const char* variable) {
             return value_of(process.settings, variable) !=
                    value_of(report.processes.front().settings, variable);
           });
         });
}

bool has_wrong_values(const Report& report) {
  bool any = false;
  for_each_row(report, [&](const Row& row) { any |= row.wrong > 0U; });
  return any;
}

bool is_sound(const Report& report) { return report.status == Status::ok && !has_wrong_values(report); }

Findings findings_with_outcome(const Report& report) {
  Findings findings = report.findings;
  if (is_sound(report) || has_severity(findings, Severity::error)) return findings;
  const Finding outcome = has_wrong_values(report)
                              ? diagnose({.results = report.results, .workload = report.workload}).at(0)
                          : report.status == Status::failed ? failed_run(report)
                                                            : incomplete_run(report);
  findings.insert(findings.begin(), outcome);
  return findings;
}

}  // namespace ncclbench
