#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "results/analysis/report_index.hpp"

namespace ncclbench::analysis {

// Which interfaces are on the measured collective's path. Rules judge no others.

/// Whether the process's data goes to other hosts over TCP, as far as is known before any has moved.
bool expects_tcp(const ReportIndex& report_index, const Process& process);

/// The interfaces that the host's settings, or NCCL's log, put on the path: all that must work for a job to
/// start.
std::set<std::string> selected_interfaces(const ReportIndex& report_index, const Host& host);

/// Finds the probed paths whose two ends are both selected, or on which a socket is stuck.
class NeededPaths {
 public:
  explicit NeededPaths(const ReportIndex& report_index);
  bool contains(const ProbeResult& path) const;

 private:
  std::map<std::string, std::set<std::string>> interfaces_;  // by host
};

/// Whether sockets to other hosts took a real share of what the calls had to send, and not just a handshake.
bool tcp_carried_data(const ReportIndex& report_index);

struct Carriers {
  Grade grade = Grade::predicted;
  std::map<std::string, std::uint64_t> bytes;  // sent, by interface; 0 where only predicted
};

/// For each host, the interfaces that carried its data or, before a run, that will.
std::map<std::string, Carriers> carriers_by_host(const ReportIndex& report_index);

}  // namespace ncclbench::analysis
