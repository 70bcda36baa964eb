#include <fmt/format.h>

#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

Findings check_port_in_use(const analysis::ReportIndex& cluster) {
  const std::string port = analysis::detail_of(cluster.events(ids::launch_port_in_use), "port", "PORT");
  return from_events(cluster, ids::launch_port_in_use, "the port on which the ranks meet is taken",
                     fmt::format("ss -ltnp 'sport = :{}' names its owner; or take another: "
                                 "MASTER_PORT=29501, torchrun --master-port 29501 ...",
                                 port));
}

}  // namespace

Rule launch_port_in_use() {
  return {.id = ids::launch_port_in_use,
          .title = "The rendezvous port is taken",
          .explanation =
              "Rank 0 cannot listen on the port at which the others will call it. Another job on that "
              "host has it, or what is left of an earlier one.",
          .check = check_port_in_use};
}

}  // namespace ncclbench::diagnose::rules
