#include <fmt/format.h>

#include "results/analysis/rails.hpp"
#include "results/common/units.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

constexpr const char* memlock_fix =
    "docker run --ulimit memlock=-1 ...; IPC_LOCK in a pod's capabilities; "
    "LimitMEMLOCK=infinity for slurmd, with srun --propagate=NONE; "
    "'* - memlock unlimited' in /etc/security/limits.conf\nthen sh -c 'ulimit -l' under the "
    "same launcher must print unlimited";

Findings check_memlock(const analysis::ReportIndex& report_index) {
  Findings findings =
      from_events(report_index, ids::rdma_memlock, "RDMA cannot lock enough memory", memlock_fix);
  const analysis::Events& unlimited = report_index.events(logged::unlimited_memlock);
  if (findings.empty() || unlimited.empty()) return findings;
  findings.front().guess = true;
  findings.front().fix =
      "the log shows no limit in one shell. ulimit -l under the same launcher tells whether the ranks have "
      "one. If they have none, the host or the adapter is out of memory";
  add_log_evidence(findings.front(), *unlimited.front());
  return findings;
}

Findings check_memlock_limit(const analysis::ReportIndex& report_index) {
  constexpr std::uint64_t highest_low_limit = 64 * MiB;
  if (report_index.report.backend.empty() || !analysis::network_matters(report_index)) return {};
  Finding finding{.severity = Severity::info, .fix = memlock_fix};
  std::uint64_t lowest = highest_low_limit;
  for (const Process& process : report_index.report.processes) {
    const Host* host = report_index.host(process.host);
    if (host == nullptr || process.ipc_lock || process.memlock_bytes.value_or(GiB) > highest_low_limit ||
        analysis::rdma_choice(report_index, *host, process).usable().empty())
      continue;
    finding.severity = std::min(finding.severity, analysis::severity_of_rdma_fault(report_index, *host));
    lowest = std::min(lowest, *process.memlock_bytes);
    add_culprit_process(finding, report_index, process);
  }
  if (finding.hosts.empty()) return {};
  finding.summary = fmt::format("only {} of memory can be locked{}, which is too little for RDMA",
                                format_size(lowest), on_hosts(finding.hosts));
  add_evidence(
      finding, Grade::observed,
      fmt::format("ulimit -l is {} for {}, without CAP_IPC_LOCK", lowest / KiB, culprits_of(finding)));
  return {finding};
}

}  // namespace

Rule rdma_memlock() {
  return {.id = ids::rdma_memlock,
          .title = "The limit on locked memory is too low",
          .explanation =
              "RDMA pins its queues and buffers, and `ulimit -l` bounds how much. The limit that counts "
              "is the rank's own, which it inherits from sshd, slurmd or the container engine, and not "
              "that of a login shell. With 64 MiB or less NCCL fails, and UCX may hang.",
          .check = check_memlock_limit,
          .consequences = {ids::rdma_fallback_to_tcp, ids::rdma_gpudirect, ids::nic_mismatch, ids::run_hang,
                           ids::run_error},
          .check_events = check_memlock,
          .blames_host = true};
}

}  // namespace ncclbench::diagnose::rules
