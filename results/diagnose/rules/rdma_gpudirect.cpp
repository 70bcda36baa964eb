#include "results/diagnose/evidence.hpp"
#include "results/diagnose/fixes.hpp"
#include "results/diagnose/rule.hpp"
#include "results/diagnose/symptoms.hpp"

namespace ncclbench::rules {
namespace {

Findings check_gpudirect(const Cluster& cluster) {
  Findings findings = from_events(cluster, "rdma.gpudirect", "the RDMA adapter cannot reach GPU memory",
                                  launch_with(cluster.report, {{"NCCL_NET_GDR_LEVEL", "LOC"}}) +
                                      "\nif that helps, turn off ACS (lspci -vvv | grep ACSCtl) and the "
                                      "IOMMU, and reload nvidia-peermem");
  if (!findings.empty() || !logged_many_hosts(cluster)) return findings;

  // NCCL also says "disabled" of adapters that it then does not use, so the channels decide.
  Events off = cluster.events(logged::gpudirect_off);
  const auto& all = cluster.report.processes;
  if (std::any_of(all.begin(), all.end(),
                  [](const Process& other) { return other.nccl && other.nccl->gpudirect == true; }))
    off.insert(off.end(), cluster.events(logged::staged_receive).begin(),
               cluster.events(logged::staged_receive).end());
  std::erase_if(off, [&](const Event* event) {
    const auto& processes = cluster.processes_on(event->host);
    const auto direct = [](const Process* process) {
      return process->nccl && process->nccl->gpudirect.value_or(false);
    };
    const auto staged = [](const Process* process) {
      return process->nccl && process->nccl->network != "Socket" && process->nccl->gpudirect.has_value();
    };
    return std::any_of(processes.begin(), processes.end(), direct) ||
           std::none_of(processes.begin(), processes.end(), staged);
  });
  return from_events(cluster, off, "RDMA goes through host memory, since GPUDirect is off",
                     "modprobe nvidia-peermem; if the log gives a distance, nvidia-smi topo -m shows which "
                     "adapters are near the GPUs");
}

}  // namespace

Rule rdma_gpudirect() {
  return {.id = "rdma.gpudirect",
          .title = "GPUDirect RDMA is broken or off",
          .explanation =
              "The adapter cannot read or write GPU memory directly. Where ACS or the IOMMU is in the "
              "way, the first transfer ends with a protection error (status 4, vendor error 81). Where "
              "neither `nvidia-peermem` nor dma-buf is there, NCCL copies through host memory without a "
              "warning, at a fraction of the speed.",
          .check_events = check_gpudirect};
}

}  // namespace ncclbench::rules
