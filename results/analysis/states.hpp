#pragma once

#include <string>
#include <vector>

#include "results/analysis/report_index.hpp"

namespace ncclbench::analysis {

/// How a run stands, which decides how much a doubtful network setting matters.
enum class Stage {
  forecast,         // nothing was tried yet: a doctor's report, or a run before its sweep
  finished,         // whatever the settings suggest, it worked
  failed,           // a stall or an error with every process alive, so the network may be the cause
  ended_otherwise,  // a signal, or a process or GPU that froze or died
};

Stage stage_of(const Report& report);

/// For a setting that hangs most jobs: an error once this one has failed, a warning before, and otherwise
/// information.
Severity severity_of_hazard(const Report& report);

std::vector<const Process*> processes_with(const Report& report, Contact contact);

/// The ranks whose GPU went on being busy after NCCL was aborted, where that tells them from the others.
std::vector<int> ranks_with_stuck_gpu(const Report& report);

/// What the watchdog has found, with one entry for each process. Only the order of their counts has a
/// meaning.
JobState job_state_of_run(const Report& report);

/// "no progress for 5 s in all_reduce of 4 MiB, call 812".
std::string describe_state(const ProcessState& state);

/// One line for each place at which processes that answered were found.
std::vector<Evidence> rank_states(const ReportIndex& report_index);

}  // namespace ncclbench::analysis
