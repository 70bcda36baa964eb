#include "results/model/report.hpp"

#include <algorithm>

namespace ncclbench {

const Interface* find_interface(const Host& host, std::string_view name) {
  const auto found = std::find_if(host.interfaces.begin(), host.interfaces.end(),
                                  [&](const Interface& interface) { return interface.name == name; });
  return found == host.interfaces.end() ? nullptr : &*found;
}

void reset_processes(Report& report, int processes, int ranks_each) {
  report.processes.clear();
  report.ranks.clear();
  for (int index = 0; index < processes; ++index) {
    report.processes.push_back({.index = index});
    for (int i = 0; i < ranks_each; ++i)
      report.ranks.push_back({.rank = index * ranks_each + i, .process = index});
  }
  report.rank_count = processes * ranks_each;
}

bool has_severity(const Findings& findings, Severity at_least) {
  return std::any_of(findings.begin(), findings.end(),
                     [&](const Finding& finding) { return finding.severity <= at_least; });
}

bool fails(const Findings& findings, bool strict) {
  return has_severity(findings, strict ? Severity::warning : Severity::error);
}

ExitCode exit_code_of(const Report& report, bool strict) {
  if (report.status == Status::incomplete || report.status == Status::running) return ExitCode::unfinished;
  const bool failed = report.status == Status::failed || fails(report.findings, strict);
  return failed ? ExitCode::failed : ExitCode::passed;
}

}  // namespace ncclbench
