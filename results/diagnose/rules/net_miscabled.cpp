#include <fmt/format.h>

#include "results/analysis/leaves.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

/// "mlx5_" for mlx5_3. Hosts of another kind, such as the fabric's managers, number their adapters otherwise.
std::string family_of(const std::string& adapter) {
  return adapter.substr(0, adapter.find_last_not_of("0123456789") + 1);
}

/// The adapter that at least three quarters of a leaf's named ones are, if it has any such rail.
std::string rail_of_leaf(const Switch& leaf) {
  std::map<std::string, std::size_t> counts;
  std::size_t named = 0;
  for (const SwitchPort& port : leaf.hosts) {
    if (port.adapter.empty()) continue;
    ++counts[port.adapter];
    ++named;
  }
  const auto most = std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  return most != counts.end() && most->second >= 3 && 4 * most->second >= 3 * named ? most->first : "";
}

Findings check_miscabled(const analysis::ReportIndex& report_index) {
  const std::optional<Fabric>& fabric = report_index.report.fabric;
  if (!fabric) return {};
  std::vector<std::string> rails;
  for (const Switch& leaf : fabric->switches) rails.push_back(rail_of_leaf(leaf));
  const std::set<std::string> left_out = analysis::service_hosts(*fabric);
  Finding finding;
  for (std::size_t place = 0; place < rails.size(); ++place) {
    const Switch& leaf = fabric->switches[place];
    for (const SwitchPort& port : leaf.hosts) {
      if (port.adapter.empty() || left_out.contains(port.peer) || port.adapter == rails[place] ||
          family_of(port.adapter) != family_of(rails[place]) || !has(rails, port.adapter))
        continue;
      finding.hosts.push_back(port.peer);
      finding.interfaces.push_back(port.adapter);
      finding.switches.push_back(leaf.name);
      add_evidence(finding, Grade::declared,
                   fmt::format("{} of {} is on port {} of {}, whose other hosts have {} there", port.adapter,
                               port.peer, port.number.value_or(0), leaf.name, rails[place]));
    }
  }
  if (finding.hosts.empty()) return {};
  finding.summary =
      fmt::format("{}{} {} cabled to another rail's leaf", count_of(finding.hosts.size(), "adapter"),
                  on_hosts(finding.hosts), finding.hosts.size() == 1 ? "is" : "are");
  finding.fix =
      "move each cable to the leaf of its own rail. If the cables are right, the host numbers its adapters "
      "in another order: compare ibstat and lspci with another host's";
  return {finding};
}

}  // namespace

Rule net_miscabled() {
  return {.id = ids::net_miscabled,
          .title = "An adapter is cabled to another rail's leaf",
          .explanation =
              "In a rail-optimised fabric, one leaf has the same adapter of many hosts. The output of "
              "ibnetdiscover shows "
              "an adapter on a leaf where at least three quarters of the others are of another rail. It "
              "keeps its "
              "bandwidth, but its traffic crosses the spine, which adds latency and loads the uplinks. "
              "Adapters are known "
              "by the descriptions that their hosts set.",
          .check = check_miscabled,
          .blames_host = true};
}

}  // namespace ncclbench::diagnose::rules
