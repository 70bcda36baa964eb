#include "harness/launch/roster.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "harness/control/exchange_json.hpp"
#include "harness/probe/host.hpp"
#include "results/model/report_json.hpp"

namespace ncclbench {

struct Identity {
  std::string stack;
  std::string machine;
  std::string hostname;
  std::string node;
};

NCCLBENCH_DEFINE_JSON(Identity, stack, machine, hostname, node);

Placement find_placement(const Team& everyone, const Host& own) {
  const std::vector<Identity> all =
      all_gather(everyone, Identity{network_stack_id(), own.machine, own.hostname, own.node});
  const Identity& self = all[everyone.place()];
  Placement placement{.sharing_machine = 0};
  std::map<std::string, std::string> names;  // by stack
  std::set<std::string> taken;
  for (std::size_t place = 0; place < all.size(); ++place) {
    const Identity& other = all[place];
    const bool earlier = place < everyone.place();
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

void enter_blank_processes(Report& report, int processes, int ranks_each) {
  report.processes.clear();
  report.ranks.clear();
  for (int index = 0; index < processes; ++index) {
    report.processes.push_back({.index = index});
    for (int i = 0; i < ranks_each; ++i)
      report.ranks.push_back({.rank = index * ranks_each + i, .process = index});
  }
  report.rank_count = processes * ranks_each;
}

void gather_roster(Report& report, const Team& everyone, const Process& own, const Host* host_to_describe) {
  report.processes = all_gather(everyone, own);
  report.hosts = concatenate(
      everyone, host_to_describe != nullptr ? std::vector{*host_to_describe} : std::vector<Host>());

  std::map<std::string, std::string> nodes;
  for (const Host& host : report.hosts) nodes[host.name] = host.node;
  const int ranks_each = static_cast<int>(report.ranks.size() / report.processes.size());
  for (Rank& rank : report.ranks) {
    const Process& process = report.processes.at(static_cast<std::size_t>(*rank.process));
    rank.host = nodes[process.host];
    if (!process.gpus.empty()) rank.gpu = rank.rank % ranks_each;
  }
}

}  // namespace ncclbench
