#include <fmt/format.h>

#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

Findings check_adapter_fault(const analysis::ReportIndex& report_index) {
  const analysis::Events& events = report_index.events(ids::rdma_adapter_fault);
  const std::string adapter = analysis::detail_of(events, "adapter");
  Findings findings =
      from_events(report_index, events,
                  fmt::format("{} reported a fatal fault",
                              adapter.empty() ? "an RDMA adapter" : "the RDMA adapter " + adapter),
                  "on that host, read dmesg -T | grep -i mlx, reset the adapter or reboot, and check its "
                  "firmware. Drain the host if the fault recurs");
  if (!findings.empty() && !adapter.empty()) findings.front().interfaces = {adapter};
  return findings;
}

}  // namespace

Rule rdma_adapter_fault() {
  return {.id = ids::rdma_adapter_fault,
          .title = "An RDMA adapter has failed",
          .explanation =
              "The adapter or its driver reported a fatal fault of its own. The transfers that then go "
              "unanswered follow from that.",
          .check = check_adapter_fault,
          .consequences = {ids::rdma_port_down, ids::rdma_retry_exceeded, ids::run_hang, ids::run_error},
          .blames_host = true};
}

}  // namespace ncclbench::diagnose::rules
