#include <fmt/format.h>

#include "results/analysis/states.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

/// ncclbench has already raised its soft limit. The program that wrote a log may not have.
std::string open_files_fix(const Report& report) {
  return fmt::format(
      "{}: docker run --ulimit nofile=1048576 ..., LimitNOFILE in slurmd's unit, or ulimit -n 1048576 as "
      "root",
      report.is_from_logs() ? "ulimit -n \"$(ulimit -Hn)\" before the ranks start. To raise that hard limit"
                            : "raise the hard limit");
}

/// A rank has up to 64 files of its own and of its libraries, and over TCP one for each peer.
Findings forecast_open_files(const analysis::ReportIndex& report_index) {
  const Report& report = report_index.report;
  if (analysis::stage_of(report) != analysis::Stage::forecast) return {};
  const std::size_t needed = 64 + report.ranks.size();
  Finding finding{.fix = open_files_fix(report)};
  std::uint64_t lowest = needed;
  for (const Process& process : report.processes) {
    if (process.open_files_limit.value_or(needed) >= needed) continue;
    lowest = std::min(lowest, *process.open_files_limit);
    add_culprit_process(finding, report_index, process);
  }
  if (finding.ranks.empty()) return {};
  finding.summary = fmt::format("a rank may need {} open files, and only {} are allowed{}", needed, lowest,
                                on_hosts(finding.hosts));
  add_evidence(finding, Grade::declared, fmt::format("the hard limit on open files is {}", lowest));
  return {finding};
}

Findings check_open_files(const analysis::ReportIndex& report_index) {
  const Findings reached =
      from_events(report_index, ids::host_open_files, "the limit on open files was reached",
                  open_files_fix(report_index.report));
  return reached.empty() ? forecast_open_files(report_index) : reached;
}

}  // namespace

Rule host_open_files() {
  return {.id = ids::host_open_files,
          .title = "A process has too many open files",
          .explanation =
              "A rank reached its limit on open files. NCCL opens sockets for each peer and channel, and "
              "PyTorch's data loader holds a file for each shared tensor. ncclbench raises its own soft "
              "limit to the hard one, and keeps a few "
              "descriptors in reserve, so that it can still report. `doctor` warns where the hard limit is "
              "below 64 plus the number of ranks.",
          .check = check_open_files,
          .consequences = {ids::container_shm, ids::launch_daemon, ids::run_hang, ids::run_error,
                           ids::run_rank_died}};
}

}  // namespace ncclbench::diagnose::rules
