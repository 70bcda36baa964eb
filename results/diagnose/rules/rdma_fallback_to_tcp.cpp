#include <fmt/format.h>

#include "results/diagnose/evidence.hpp"
#include "results/diagnose/fixes.hpp"
#include "results/diagnose/rule.hpp"
#include "results/diagnose/symptoms.hpp"

namespace ncclbench::rules {
namespace {

/// The lines that show RDMA hardware on a host whose NCCL took sockets.
Events signs_of_unused_rdma(const Cluster& cluster) {
  Events signs = cluster.events(logged::rdma_unusable);
  for (const Event* list : mentioning(cluster.events(logged::devices), {"]ib", "]mlx", "]rdma"})) {
    if (mentions(*list, {"NET/Socket"})) signs.push_back(list);
  }
  const Events& settings = cluster.events(logged::setting);
  const bool turned_off = !mentioning(settings, {"NCCL_IB_DISABLE set by environment to 1"}).empty();
  for (const Event* named : mentioning(settings, {"NCCL_IB_HCA", "FI_PROVIDER"})) {
    if (!turned_off || !signs.empty()) signs.push_back(named);
  }
  return signs;
}

Findings check_fallback_to_tcp(const Cluster& cluster) {
  const std::string fix =
      "ibv_devinfo (on EFA, fi_info -p efa) must show an active port where the ranks run: install "
      "libibverbs1 and ibverbs-providers in the image, pass --device /dev/infiniband, "
      "and check NCCL_IB_DISABLE and NCCL_IB_HCA\nto fail and not fall back: " +
      launch_with(cluster.report, {{"NCCL_NET", "IB"}});
  Findings stated = from_events(cluster, "rdma.fallback-to-tcp", "the RDMA network cannot be used", fix);
  if (!stated.empty() || !logged_many_hosts(cluster)) return stated;

  Finding finding{.fix = fix};
  for (const Process& process : cluster.report.processes) {
    if (process.nccl && process.nccl->network == "Socket") blame(finding, cluster, process);
  }
  if (finding.hosts.empty() || cluster.events(logged::devices).empty()) return {};
  const Events signs = signs_of_unused_rdma(cluster);
  if (signs.empty() && cluster.report.status != Status::ok) return {};
  cite_each_host(finding, signs);
  cite_each_host(finding, mentioning(cluster.events(logged::devices), {"NET/Socket"}));
  finding.severity = signs.empty() ? Severity::info : Severity::warning;
  finding.summary = fmt::format(
      "NCCL uses TCP sockets{}, {}", on_hosts(finding.hosts),
      signs.empty() ? "which is right unless the hosts have RDMA" : "although there is RDMA hardware");
  if (signs.empty()) finding.fix = "ls /sys/class/infiniband on the host itself lists its adapters";
  return {finding};
}

}  // namespace

Rule rdma_fallback_to_tcp() {
  return {.id = "rdma.fallback-to-tcp",
          .title = "The hosts have RDMA, but the job uses TCP",
          .explanation =
              "NCCL takes sockets, with no error, where it finds no usable adapter: the image lacks "
              "libibverbs or its provider, the container lacks /dev/infiniband, `NCCL_IB_HCA` matches "
              "nothing, or `NCCL_IB_DISABLE` is set. The job ends normally, several times slower. This is "
              "a warning only with evidence that RDMA was there, such as an IPoIB interface or an "
              "adapter that would not open.",
          .check_events = check_fallback_to_tcp};
}

}  // namespace ncclbench::rules
