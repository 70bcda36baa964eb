#include "results/model/workload.hpp"

#include <fmt/format.h>

#include "results/common/units.hpp"

namespace ncclbench {

CallTotals totals_of(const Workload& workload) {
  CallTotals all;
  for (const auto& [collective, totals] : workload.collectives) {
    all.calls += totals.calls;
    all.input_bytes += totals.input_bytes;
  }
  return all;
}

std::string describe_work(const Workload& workload) {
  const auto steps = static_cast<std::uint64_t>(std::max(workload.steps.value_or(1), 1));
  std::string text;
  for (const auto& [collective, all] : workload.collectives)
    text += fmt::format("{}{} {} of {} bytes", text.empty() ? "" : " + ", all.calls / steps, collective,
                        all.input_bytes / steps);
  return text + " a step";
}

std::string exchange_name(const Exchange& exchange) {
  return exchange.fusion_bytes ? "fusion " + format_size(*exchange.fusion_bytes) : exchange.strategy;
}

std::vector<Row> step_rows(const std::optional<Workload>& workload) {
  if (!workload || !workload->replayed_communication_us) return {};
  const auto steps = static_cast<std::uint64_t>(std::max(workload->steps.value_or(1), 1));
  std::vector<Row> rows{{.collective = std::string(step_name),
                         .bytes = std::max<std::uint64_t>(totals_of(*workload).input_bytes / steps, 1),
                         .time_us = workload->replayed_communication_us}};
  for (const Exchange& exchange : workload->exchanges) {
    rows.push_back({.collective = fmt::format("{} with {}", step_name, exchange_name(exchange)),
                    .bytes = workload->gradient_bytes,
                    .skipped = exchange.skipped,
                    .time_us = exchange.time_us,
                    .wrong = exchange.wrong,
                    .wrong_ranks = exchange.wrong_ranks});
  }
  return rows;
}

}  // namespace ncclbench
