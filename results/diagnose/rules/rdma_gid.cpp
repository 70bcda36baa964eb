#include "results/diagnose/evidence.hpp"
#include "results/diagnose/fixes.hpp"
#include "results/diagnose/rule.hpp"
#include "results/diagnose/symptoms.hpp"

namespace ncclbench::rules {
namespace {

Findings check_gid(const Cluster& cluster) {
  const std::string fix =
      "show_gids, or grep -r . /sys/class/infiniband/*/ports/1/gid_attrs/types, gives the RoCE v2 index of "
      "the host's IPv4 address, often 3: " +
      launch_with(cluster.report, {{"NCCL_IB_GID_INDEX", "3"}}) +
      "\nFrom 2.21 NCCL finds it by itself if the variable is not set";
  Findings findings = from_events(cluster, "rdma.gid", "RDMA cannot address its peer with this GID", fix);
  if (!findings.empty() || !lacks_cause(cluster.report) || did_work(cluster.report)) return findings;

  // On InfiniBand every GID is link-local, and rightly so.
  const Events& lists = cluster.events(logged::devices);
  const bool infiniband = mentioning(lists, {"/RoCE"}).empty() && !mentioning(lists, {":1/IB"}).empty();
  if (infiniband || cluster.events(logged::unacknowledged).empty()) return {};
  return from_events(cluster, logged::link_local_gid,
                     "the first RoCE transfer failed with a link-local GID, which no router forwards,", fix);
}

}  // namespace

Rule rdma_gid() {
  return {.id = "rdma.gid",
          .title = "RoCE uses the wrong GID",
          .explanation =
              "A RoCE port has several addresses, and only the RoCE v2 one with the host's IP address "
              "crosses a router. Up to 2.20 NCCL takes index 0, which is link-local, unless "
              "`NCCL_IB_GID_INDEX` is set. The right index can differ between hosts and in containers. A "
              "wrong one fails as the queues connect, or runs out of retries on the first transfer.",
          .check_events = check_gid};
}

}  // namespace ncclbench::rules
