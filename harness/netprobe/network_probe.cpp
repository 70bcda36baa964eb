#include "harness/netprobe/network_probe.hpp"

#include "harness/bootstrap/collectives_json.hpp"
#include "harness/netprobe/probe_schedule.hpp"
#include "results/model/report_json.hpp"

namespace ncclbench::netprobe {

std::vector<ProbeResult> run_network_probes(const bootstrap::BootstrapGroup& world,
                                            const bootstrap::AddressBook& address_book, Report facts,
                                            ProbeDepth depth, const std::function<void()>& on_step) {
  const analysis::ReportIndex report_index(facts);
  const std::string host = facts.processes.at(static_cast<std::size_t>(world.self())).host;
  const bool probes = prober_of(report_index, host) == world.self();
  facts.paths = bootstrap::all_gather_v(
      world, probes ? probe_reach(address_book, reach_targets(report_index, *report_index.host(host)))
                    : std::vector<ProbeResult>());
  on_step();
  if (depth == ProbeDepth::reach) return facts.paths;

  const auto measure_rates = [&](const std::vector<ProbeRound>& slots, Seconds each) {
    for (const ProbeRound& slot : slots) {
      std::vector<std::pair<std::size_t, ProbeResult>> measured;
      for (const std::size_t index : slot) {
        const ProbeResult& path = facts.paths[index];
        if (!probes || path.from != host) continue;
        measured.emplace_back(index,
                              probe_rate(address_book, {prober_of(report_index, path.to), path}, each));
      }
      for (auto& [index, path] : bootstrap::all_gather_v(world, std::move(measured)))
        facts.paths.at(index) = std::move(path);
      on_step();
    }
  };

  const std::vector<ProbeRound> slots = first_rate_rounds(facts);
  const Seconds share = Seconds(0.8) / static_cast<double>(std::max<std::size_t>(slots.size(), 1));
  measure_rates(slots, std::clamp(share, Seconds(0.05), Seconds(0.09)));
  // The second pass only has work where a path is still slow, or a new partner's path was.
  for (int pass = 0; pass < 2; ++pass) {
    std::vector<ProbeRound> again = confirming_rounds(facts);
    again.resize(std::min<std::size_t>(again.size(), 8));
    measure_rates(again, Seconds(0.12));
  }
  return facts.paths;
}

}  // namespace ncclbench::netprobe
