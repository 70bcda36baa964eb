#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::rules {
namespace {

Findings check_memlock(const Cluster& cluster) {
  return from_events(cluster, "rdma.memlock", "RDMA cannot lock enough memory",
                     "docker run --ulimit memlock=-1 ...; IPC_LOCK in a pod's capabilities; "
                     "LimitMEMLOCK=infinity for slurmd, with srun --propagate=NONE; "
                     "'* - memlock unlimited' in /etc/security/limits.conf\nthen sh -c 'ulimit -l' under the "
                     "same launcher must print unlimited");
}

}  // namespace

Rule rdma_memlock() {
  return {.id = "rdma.memlock",
          .title = "Too little memory may be locked",
          .explanation =
              "RDMA pins its queues and buffers, and `ulimit -l` bounds how much. The limit that counts "
              "is the rank's own, which it inherits from sshd, slurmd or the container engine, and not "
              "that of a login shell.",
          .check = check_memlock,
          .consequences = {"rdma.fallback-to-tcp", "rdma.gpudirect", "nic.mismatch"}};
}

}  // namespace ncclbench::rules
