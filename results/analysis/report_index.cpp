#include "results/analysis/report_index.hpp"

#include "results/analysis/networks.hpp"

namespace ncclbench::analysis {
namespace {

template <class Map>
const typename Map::mapped_type& entry_or_empty(const Map& map, const typename Map::key_type& key) {
  static const typename Map::mapped_type empty{};
  const auto found = map.find(key);
  return found == map.end() ? empty : found->second;
}

}  // namespace

ReportIndex::ReportIndex(const Report& facts) : report(facts) {
  for (const Host& host : report.hosts) {
    hosts_[host.name] = &host;
    for (const Interface& interface : host.interfaces) {
      for (const InterfaceAddress& address : interface.addresses) {
        auto& holders = addresses_[address.address];
        if (holders.empty() || holders.back() != &host) holders.push_back(&host);
      }
    }
  }
  for (const Process& process : report.processes) processes_[process.host].push_back(&process);
  for (const Rank& rank : report.ranks) {
    if (rank.process) ranks_[*rank.process].push_back(rank.rank);
  }
  for (const Event& event : report.events) events_[event.kind].push_back(&event);
}

const Host* ReportIndex::host(const std::string& name) const { return entry_or_empty(hosts_, name); }

const std::vector<const Process*>& ReportIndex::processes_on(const std::string& host) const {
  return entry_or_empty(processes_, host);
}

const std::vector<int>& ReportIndex::ranks_of(const Process& process) const {
  return entry_or_empty(ranks_, process.index);
}

const std::vector<const Host*>& ReportIndex::hosts_at(const std::string& address) const {
  return entry_or_empty(addresses_, address);
}

const std::vector<const Event*>& ReportIndex::events(const std::string& kind) const {
  return entry_or_empty(events_, kind);
}

std::optional<ProbeResult> path_of(const ReportIndex& report_index, const Process& process,
                                   const Connection& connection) {
  const auto& peers = report_index.hosts_at(connection.peer_address);
  const Interface* far_end =
      peers.size() == 1 ? interface_toward(*peers[0], connection.peer_address) : nullptr;
  if (far_end == nullptr) return std::nullopt;
  return ProbeResult{.from = process.host,
                     .to = peers[0]->name,
                     .interface = connection.interface,
                     .peer_interface = far_end->name,
                     .address = connection.peer_address,
                     .segments = connection.segments,
                     .retransmits = connection.retransmits};
}

}  // namespace ncclbench::analysis
