#include <fmt/format.h>

#include "results/diagnose/evidence.hpp"
#include "results/diagnose/fixes.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

Findings check_no_algorithm(const analysis::ReportIndex& report_index) {
  const analysis::Events& events = report_index.events(ids::env_no_algorithm);
  const std::string variable = analysis::detail_of(events, "variable");
  const std::string operation = analysis::detail_of(events, "operation", "a collective");
  if (variable.empty()) {
    return from_events(
        report_index, events, fmt::format("NCCL has no algorithm for {} with this data type", operation),
        "unset NCCL_ALGO and NCCL_PROTO, and remove any tuner plug-in (NCCL_TUNER_PLUGIN=none)");
  }
  std::vector<std::pair<std::string, std::string>> cure{
      {variable, variable == "NCCL_ALGO" ? "Ring,Tree,NVLS" : "LL,Simple"}};
  if (variable == "NCCL_ALGO" && !analysis::mentioning(events, {"NCCL_PROTO"}).empty())
    cure.emplace_back("NCCL_PROTO", "LL,Simple");
  return from_events(
      report_index, events,
      fmt::format("{}={} leaves NCCL no algorithm for {}", variable, analysis::detail_of(events, "value"),
                  operation),
      fmt::format("{}\nor unset {}, also in nccl.conf", launch_with(report_index.report, cure), variable));
}

}  // namespace

Rule env_no_algorithm() {
  return {.id = ids::env_no_algorithm,
          .title = "NCCL_ALGO or NCCL_PROTO rules out every algorithm",
          .explanation =
              "From 2.24 NCCL fails a call if these settings allow no algorithm that the hardware and the "
              "collective support. NVLS needs an NVSwitch, CollNet several hosts and SHARP, and Tree is only "
              "for all_reduce. Ring works everywhere.",
          .check = check_no_algorithm};
}

}  // namespace ncclbench::diagnose::rules
