#include <fmt/format.h>

#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

Findings check_port_in_use(const analysis::ReportIndex& report_index) {
  const std::string port = analysis::detail_of(report_index.events(ids::launch_port_in_use), "port", "PORT");
  return from_events(report_index, ids::launch_port_in_use, "the rendezvous port is already in use",
                     fmt::format("ss -ltnp 'sport = :{}' shows which process has it; or use another port: "
                                 "MASTER_PORT=29501, torchrun --master-port 29501 ...",
                                 port));
}

}  // namespace

Rule launch_port_in_use() {
  return {.id = ids::launch_port_in_use,
          .title = "The rendezvous port is in use",
          .explanation =
              "Rank 0 cannot listen on the port that the other ranks connect to. Another job on that host "
              "uses the port, or a leftover process of an earlier job does.",
          .check = check_port_in_use};
}

}  // namespace ncclbench::diagnose::rules
