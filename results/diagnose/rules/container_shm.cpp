#include <fmt/format.h>

#include <algorithm>

#include "results/analysis/states.hpp"
#include "results/analysis/symptoms.hpp"
#include "results/common/units.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

constexpr const char* shm_fix =
    "docker run --shm-size=1g ... (or --ipc=host); in a pod, an emptyDir with medium: Memory on "
    "/dev/shm; on a host, mount -o remount,size=1g /dev/shm. Clear or enlarge a full /tmp";

std::uint64_t bytes_over_loopback(const std::vector<const Process*>& processes) {
  std::uint64_t bytes = 0;
  for (const Process* process : processes) {
    for (const Connection& connection : process->connections)
      bytes += connection.interface == "lo" ? connection.sent_bytes : 0;
  }
  return bytes;
}

Findings check_shm(const analysis::ReportIndex& report_index) {
  const Report& report = report_index.report;
  const bool nccl = report.uses_nccl();
  const bool finished = analysis::stage_of(report) == analysis::Stage::finished;
  Finding finding{.fix = shm_fix};
  for (const Host& host : report.hosts) {
    const auto& processes = report_index.processes_on(host.name);
    std::uint64_t ranks = 0;
    for (const Process* process : processes) ranks += report_index.ranks_of(*process).size();
    // The doctor, alone, cannot know how many ranks will come.
    if (report.is_from_doctor() && report.processes.size() == 1) ranks = 2;
    // Open MPI's segments are sparse and 4 MiB; NCCL allocates several times that at once for each rank.
    const std::uint64_t needed = ranks * (nccl ? 40 : 4) * MiB;
    const std::uint64_t looped = bytes_over_loopback(processes);
    const bool coped = finished && (nccl || looped == 0);
    if (host.shm && ranks > 1 && host.shm->free_bytes < needed && !coped) {
      finding.hosts.push_back(host.name);
      add_evidence(finding, Grade::observed,
                   fmt::format("/dev/shm on {} has {} free of {}, and {} ranks need about {}", host.name,
                               format_size(host.shm->free_bytes), format_size(host.shm->size_bytes), ranks,
                               format_size(needed)));
      if (looped > 0 && !nccl)  // NCCL has no such fallback, and its proxies always use loopback
        add_evidence(finding, Grade::observed,
                     fmt::format("its ranks sent each other {} over TCP", format_traffic(looped)));
    }
    if (host.tmp && host.tmp->free_bytes < MiB && !finished) {
      finding.hosts.push_back(host.name);
      add_evidence(finding, Grade::observed,
                   fmt::format("/tmp on {} has {} free", host.name, format_size(host.tmp->free_bytes)));
    }
  }
  if (finding.hosts.empty()) return {};
  finding.summary = "there is too little space for shared memory" + on_hosts(finding.hosts);
  return {finding};
}

Findings check_logged_shm(const analysis::ReportIndex& report_index) {
  analysis::Events events = report_index.events(ids::container_shm);
  // Python's error names no path, but its traceback shows a call that uses /dev/shm.
  for (const Event* error : report_index.events(logged::exception)) {
    if (error->details.contains("full") && !error->details.contains("path") &&
        !report_index.events(logged::shared_memory_call).empty())
      events.push_back(error);
  }
  const bool only_signals =
      std::ranges::all_of(events, [](const Event* event) { return event->details.contains("code"); });
  Findings findings =
      only_signals
          ? from_events(
                report_index, events, "/dev/shm is full, or a mapped file has shrunk: a rank died of SIGBUS",
                std::string("df -h /dev/shm where the ranks run tells which. To enlarge it: ") + shm_fix)
          : from_events(report_index, events, "there is too little space in /dev/shm or /tmp", shm_fix);
  if (!findings.empty() && findings.front().severity != Severity::error &&
      analysis::lacks_cause(report_index.report) && !analysis::merely_ends(report_index.report)) {
    findings.front().severity = Severity::error;
    findings.front().guess = true;
  }
  return findings;
}

}  // namespace

Rule container_shm() {
  return {.id = ids::container_shm,
          .title = "/dev/shm or /tmp is too small",
          .explanation =
              "Ranks on one host talk through files in /dev/shm, and Open MPI keeps its session files in "
              "/tmp. With too little space Open MPI falls back to TCP with exit code 0, or a rank dies of "
              "SIGBUS, and NCCL fails as it connects. Docker's default is 64 MB.",
          .check = check_shm,
          .consequences = {ids::launch_pmi, ids::launch_daemon},
          .check_events = check_logged_shm,
          .blames_host = true};
}

}  // namespace ncclbench::diagnose::rules
