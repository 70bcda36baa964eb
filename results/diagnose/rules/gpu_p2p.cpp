#include "results/diagnose/evidence.hpp"
#include "results/diagnose/fixes.hpp"
#include "results/diagnose/rule.hpp"
#include "results/diagnose/symptoms.hpp"
#include "results/support/text.hpp"

namespace ncclbench::rules {
namespace {

std::string p2p_fix(const Report& report) {
  return launch_with(report, {{"NCCL_P2P_DISABLE", "1"}}) +
         "\nif that helps, see nvidia-smi topo -p2p r, and turn off ACS (lspci -vvv | grep ACSCtl) and the "
         "IOMMU";
}

Findings check_p2p(const Cluster& cluster) {
  return from_events(cluster, "gpu.p2p", "peer-to-peer access between GPUs fails", p2p_fix(cluster.report));
}

/// One host has no network to blame, if its very first transfer is what hangs.
Findings check_p2p_stall(const Cluster& cluster, const Event& symptom) {
  const auto& processes = cluster.report.processes;
  const bool direct = std::any_of(processes.begin(), processes.end(), [](const Process& process) {
    return process.nccl && has(process.nccl->transports, "P2P");
  });
  const bool stalled =
      symptom.kind == logged::timeout || symptom.kind == logged::cut_off || symptom.kind == logged::cancelled;
  const bool first_call = detail_of({&symptom}, "sequence", "1") == "1" && !did_work(cluster.report);
  if (!direct || !stalled || !first_call || logged_many_hosts(cluster) ||
      cluster.events(logged::connected).empty())
    return {};
  Finding finding{.severity = Severity::error,
                  .summary =
                      "the first transfer between the GPUs of one host never ended: probably peer-to-peer "
                      "access is broken, or else a rank never made the call",
                  .fix = p2p_fix(cluster.report)};
  for (const Host& host : cluster.report.hosts) finding.hosts.push_back(host.name);
  cite(finding, *cluster.events(logged::connected).front());
  cite(finding, symptom);
  return {finding};
}

}  // namespace

Rule gpu_p2p() {
  return {.id = "gpu.p2p",
          .title = "GPUs of one host cannot reach each other's memory",
          .explanation =
              "NCCL chose direct transfers between GPUs, and CUDA refused them or they never arrive. ACS "
              "or the IOMMU may redirect them, consumer GPUs may lack them, and containers that do not "
              "share their process and IPC namespaces cannot pass the handles.",
          .check = check_p2p,
          .check_symptom = check_p2p_stall};
}

}  // namespace ncclbench::rules
