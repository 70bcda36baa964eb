#include "results/analysis/cpus.hpp"

#include <algorithm>
#include <set>

namespace ncclbench::analysis {

std::map<int, Neighbors> neighbors_of_each(const ReportIndex& report_index) {
  // Containers on one machine share its CPUs. Processes are grouped by binding, of which there are few.
  std::map<std::string, std::map<std::vector<int>, std::vector<const Process*>>> by_machine;
  for (const Process& process : report_index.report.processes) {
    const Host* host = report_index.host(process.host);
    if (host == nullptr || process.cpus.empty()) continue;
    by_machine[host->machine.empty() ? host->name : host->machine][process.cpus].push_back(&process);
  }

  std::map<int, Neighbors> all;
  for (const auto& [machine, bindings] : by_machine) {
    for (const auto& [cpus, bound] : bindings) {
      Neighbors neighbors;
      std::set<int> shared;
      for (const auto& [other_cpus, others] : bindings) {
        neighbors.processes_on_machine += others.size();
        if (std::find_first_of(cpus.begin(), cpus.end(), other_cpus.begin(), other_cpus.end()) == cpus.end())
          continue;
        shared.insert(other_cpus.begin(), other_cpus.end());
        neighbors.processes += others.size();
        for (const Process* other : others)
          neighbors.process_s += other->cpu_use ? other->cpu_use->process_s : 0;
      }
      neighbors.cpus = shared.size();
      for (const Process* process : bound) all[process->index] = neighbors;
    }
  }
  return all;
}

bool is_oversubscribed(const ReportIndex& report_index) {
  const std::map<int, Neighbors> all = neighbors_of_each(report_index);
  return std::any_of(all.begin(), all.end(), [](const auto& entry) { return entry.second.crowded(); });
}

}  // namespace ncclbench::analysis
