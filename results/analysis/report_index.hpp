#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "results/model/report.hpp"

namespace ncclbench::analysis {

/// A read-only view of a report, with lookup tables for its hosts, processes, addresses and events. Rules and
/// verdicts query it instead of searching the report, which keeps their cost nearly linear in the number of
/// ranks. The report must outlive it.
class ReportIndex {
 public:
  explicit ReportIndex(const Report& facts);

  const Report& report;

  const Host* host(const std::string& name) const;
  const std::vector<const Process*>& processes_on(const std::string& host) const;
  const std::vector<int>& ranks_of(const Process& process) const;

  /// Every host that holds this address.
  const std::vector<const Host*>& hosts_at(const std::string& address) const;

  const std::vector<const Event*>& events(const std::string& kind) const;

  bool spans_hosts() const { return report.hosts.size() > 1; }

 private:
  std::map<std::string, const Host*> hosts_;
  std::map<std::string, std::vector<const Process*>> processes_;
  std::map<int, std::vector<int>> ranks_;
  std::map<std::string, std::vector<const Host*>> addresses_;
  std::map<std::string, std::vector<const Event*>> events_;
};

/// The two ends of a process's socket. Nothing unless exactly one host holds the peer's address.
std::optional<ProbeResult> path_of(const ReportIndex& report_index, const Process& process,
                                   const Connection& connection);

}  // namespace ncclbench::analysis
