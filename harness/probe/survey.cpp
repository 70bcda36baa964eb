#include "harness/probe/survey.hpp"

#include "harness/control/exchange_json.hpp"
#include "harness/probe/survey_plan.hpp"
#include "results/model/report_json.hpp"

namespace ncclbench {

std::vector<Path> survey_networks(const Team& everyone, const Directory& directory, Report facts,
                                  Survey depth, const std::function<void()>& on_step) {
  const Cluster cluster(facts);
  const std::string host = facts.processes.at(static_cast<std::size_t>(everyone.self())).host;
  const bool probes = prober_of(cluster, host) == everyone.self();
  facts.paths =
      concatenate(everyone, probes ? probe_reach(directory, reach_targets(cluster, *cluster.host(host)))
                                   : std::vector<Path>());
  on_step();
  if (depth == Survey::reach) return facts.paths;

  const auto measure_rates = [&](const std::vector<Slot>& slots, Seconds each) {
    for (const Slot& slot : slots) {
      std::vector<std::pair<std::size_t, Path>> measured;
      for (const std::size_t index : slot) {
        const Path& path = facts.paths[index];
        if (!probes || path.from != host) continue;
        measured.emplace_back(index, probe_rate(directory, {prober_of(cluster, path.to), path}, each));
      }
      for (auto& [index, path] : concatenate(everyone, std::move(measured)))
        facts.paths.at(index) = std::move(path);
      on_step();
    }
  };

  const std::vector<Slot> slots = first_rate_slots(facts);
  const Seconds share = Seconds(0.8) / static_cast<double>(std::max<std::size_t>(slots.size(), 1));
  measure_rates(slots, std::clamp(share, Seconds(0.05), Seconds(0.09)));
  // The second pass only has work where a path is still slow, or a new partner's path was.
  for (int pass = 0; pass < 2; ++pass) {
    std::vector<Slot> again = confirming_slots(facts);
    again.resize(std::min<std::size_t>(again.size(), 8));
    measure_rates(again, Seconds(0.12));
  }
  return facts.paths;
}

}  // namespace ncclbench
