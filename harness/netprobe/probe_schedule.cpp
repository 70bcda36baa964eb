#include "harness/netprobe/probe_schedule.hpp"

#include <map>
#include <set>

#include "results/analysis/networks.hpp"
#include "results/analysis/paths.hpp"
#include "results/common/address.hpp"
#include "results/common/text.hpp"

namespace ncclbench::netprobe {
namespace {

std::set<const Host*> peers_of(const analysis::ReportIndex& report_index, const Host& from) {
  const std::vector<Host>& hosts = report_index.report.hosts;
  const auto own = static_cast<std::size_t>(&from - hosts.data());
  constexpr std::size_t each_way = 4;
  std::set<const Host*> peers;
  for (std::size_t distance = 1; distance <= each_way && distance < hosts.size(); ++distance) {
    peers.insert(&hosts[(own + distance) % hosts.size()]);
    peers.insert(&hosts[(own + hosts.size() - distance) % hosts.size()]);
  }
  for (const Process* process : report_index.processes_on(from.name)) {
    for (const Connection& connection : process->connections) {
      const auto& holders = report_index.hosts_at(connection.peer_address);
      if (analysis::is_stuck(connection) && holders.size() == 1 && peers.size() < 4 * each_way)
        peers.insert(holders[0]);
    }
  }
  peers.erase(&from);
  return peers;
}

/// The path to one of a peer's interfaces, by the first address that can lead there and nowhere else.
std::optional<ProbeResult> path_to(const analysis::ReportIndex& report_index, const Host& from,
                                   const Host& to, const Interface& interface) {
  std::optional<ProbeResult> routed;
  for (const InterfaceAddress& address : analysis::usable_addresses(interface)) {
    if (report_index.hosts_at(address.address).size() > 1) continue;
    ProbeResult path{.from = from.name,
                     .to = to.name,
                     .network = subnet_of(address.address, address.prefix_length.value_or(32)),
                     .peer_interface = interface.name,
                     .address = address.address};
    if (const Interface* own = analysis::interface_toward(from, address.address)) {
      path.interface = own->name;
      return path;
    }
    path.network = "routed to " + interface.name;
    if (!routed && analysis::is_routable(interface, address)) routed = path;
  }
  return routed;
}

bool can_measure(const ProbeResult& path) { return path.reachable && path.rtt_us && !path.passing_mtu; }

std::vector<ProbeRound> into_rounds(const Report& report, const std::vector<std::size_t>& wanted) {
  std::vector<ProbeRound> slots;
  std::vector<std::set<std::string>> busy;
  for (const std::size_t index : wanted) {
    const ProbeResult& path = report.paths[index];
    std::size_t slot = 0;
    while (slot < slots.size() && (busy[slot].contains(path.from) || busy[slot].contains(path.to))) ++slot;
    slots.resize(std::max(slots.size(), slot + 1));
    busy.resize(slots.size());
    slots[slot].push_back(index);
    busy[slot].insert({path.from, path.to});
  }
  return slots;
}

}  // namespace

int prober_of(const analysis::ReportIndex& report_index, const std::string& host) {
  const auto& processes = report_index.processes_on(host);
  const auto awake = std::find_if(processes.begin(), processes.end(), [](const Process* process) {
    return !process->state || process->state->contact == Contact::answered;
  });
  return (awake == processes.end() ? processes.front() : *awake)->index;
}

std::vector<Target> targets_between(const analysis::ReportIndex& report_index, const Host& from,
                                    const Host& to) {
  std::vector<Target> targets;
  for (const Interface& interface : to.interfaces) {
    if (auto path = path_to(report_index, from, to, interface))
      targets.push_back({prober_of(report_index, to.name), *path});
  }
  return targets;
}

std::vector<Target> reach_targets(const analysis::ReportIndex& report_index, const Host& from) {
  std::vector<Target> targets;
  for (const Host* to : peers_of(report_index, from)) {
    for (Target& target : targets_between(report_index, from, *to)) targets.push_back(std::move(target));
  }
  return targets;
}

std::vector<ProbeRound> first_rate_rounds(const Report& report) {
  std::map<std::string, std::size_t> places;
  for (const Host& host : report.hosts) places.emplace(host.name, places.size());
  const auto distance = [&](const ProbeResult& path) {
    return (places[path.to] + places.size() - places[path.from]) % places.size();
  };

  // The nearest later host that answers, so that a dead one leaves no gap.
  std::map<std::pair<std::string, std::size_t>, std::size_t> nearest;
  for (std::size_t index = 0; index < report.paths.size(); ++index) {
    const ProbeResult& path = report.paths[index];
    if (!can_measure(path)) continue;
    std::size_t& best = nearest.try_emplace({path.network, places[path.from]}, index).first->second;
    if (distance(path) < distance(report.paths[best])) best = index;
  }
  std::vector<std::size_t> wanted;
  wanted.reserve(nearest.size());
  for (const auto& [sender, index] : nearest) wanted.push_back(index);
  return into_rounds(report, wanted);
}

std::vector<ProbeRound> confirming_rounds(const Report& report) {
  using End = std::pair<std::string, std::string>;  // network and host
  std::set<End> senders;
  std::set<End> receivers;
  std::vector<std::size_t> wanted;
  for (const ProbeResult* path : analysis::paths_to_confirm(report.paths)) {
    wanted.push_back(static_cast<std::size_t>(path - report.paths.data()));
  }
  for (const ProbeResult* path : analysis::slow_paths(report.paths)) {
    if (path->rates_Gbps.size() > 1) continue;  // its ends have had their other partners
    senders.emplace(path->network, path->from);
    receivers.emplace(path->network, path->to);
  }
  const std::set<End> suspect_senders = senders;
  const std::set<End> suspect_receivers = receivers;
  // Partners that are known to be healthy come first.
  for (const bool any_partner : {false, true}) {
    for (std::size_t index = 0; index < report.paths.size(); ++index) {
      const ProbeResult& path = report.paths[index];
      if (!can_measure(path) || !path.rates_Gbps.empty() || has(wanted, index)) continue;
      const End from{path.network, path.from};
      const End to{path.network, path.to};
      if (!any_partner && suspect_senders.contains(from) && suspect_receivers.contains(to)) continue;
      if (senders.erase(from) + receivers.erase(to) > 0) wanted.push_back(index);
    }
  }
  return into_rounds(report, wanted);
}

}  // namespace ncclbench::netprobe
