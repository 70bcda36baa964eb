#include "harness/runtime/rank_map.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "harness/bootstrap/collectives_json.hpp"
#include "harness/inventory/host.hpp"
#include "results/model/report_json.hpp"

namespace ncclbench::runtime {

struct Identity {
  std::string stack;
  std::string machine;
  std::string hostname;
  std::string node;
};

NCCLBENCH_DEFINE_JSON(Identity, stack, machine, hostname, node);

Placement find_placement(const bootstrap::BootstrapGroup& world, const Host& own) {
  const std::vector<Identity> all = bootstrap::all_gather(
      world, Identity{inventory::network_stack_id(), own.machine, own.hostname, own.node});
  const Identity& self = all[world.index()];
  Placement placement{.sharing_machine = 0};
  std::map<std::string, std::string> names;  // by stack
  std::set<std::string> taken;
  for (std::size_t place = 0; place < all.size(); ++place) {
    const Identity& other = all[place];
    const bool earlier = place < world.index();
    if (other.machine == self.machine) ++placement.sharing_machine;
    if (earlier && other.machine == self.machine && other.hostname == self.hostname) ++placement.local_index;
    if (earlier && other.stack == self.stack) placement.first_on_host = false;
    if (names.contains(other.stack)) continue;

    std::string name = other.node;
    if (taken.contains(name) && other.hostname != other.node) name += "/" + other.hostname;
    if (taken.contains(name)) name += fmt::format("#{}", names.size() + 1);
    taken.insert(names[other.stack] = name);
  }
  placement.host = names[self.stack];
  return placement;
}

void gather_rank_map(Report& report, const bootstrap::BootstrapGroup& world, const Process& own,
                     const Host* host_to_describe) {
  report.processes = bootstrap::all_gather(world, own);
  report.hosts = bootstrap::all_gather_v(
      world, host_to_describe != nullptr ? std::vector{*host_to_describe} : std::vector<Host>());

  std::map<std::string, std::string> nodes;
  for (const Host& host : report.hosts) nodes[host.name] = host.node;
  const int ranks_each = static_cast<int>(report.ranks.size() / report.processes.size());
  for (Rank& rank : report.ranks) {
    const Process& process = report.processes.at(static_cast<std::size_t>(*rank.process));
    rank.host = nodes[process.host];
    if (!process.gpus.empty()) rank.gpu = rank.rank % ranks_each;
  }
}

}  // namespace ncclbench::runtime
