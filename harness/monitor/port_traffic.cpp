#include "harness/monitor/port_traffic.hpp"

#include "results/analysis/rails.hpp"
#include "results/common/text.hpp"

namespace ncclbench::monitor {

void record_port_use(Host& host, const std::map<std::string, PortUse>& seen) {
  for (RdmaPort& port : host.rdma_ports) {
    const auto own = seen.find(port.name);
    if (own == seen.end()) continue;
    if (!port.use) port.use = own->second;
    port.use->opened |= own->second.opened;
  }
}

void record_rdma_traffic(Report& report) {
  const analysis::ReportIndex report_index(report);
  for (const Host& host : report.hosts) {
    const auto& processes = report_index.processes_on(host.name);
    for (const RdmaPort* port : analysis::rails_used(report_index, host)) {
      if (!port->use || !port->use->sent_bytes) continue;
      const auto names_it = std::ranges::find_if(processes, [&](const Process* process) {
        return process->nccl && has(process->nccl->devices_used, port->name);
      });
      const int rank =
          report_index.ranks_of(names_it != processes.end() ? **names_it : *processes.front()).at(0);
      std::ranges::lower_bound(report.ranks, rank, {}, &Rank::rank)
          ->traffic.push_back(
              {port->name, "rdma", *port->use->sent_bytes, port->use->received_bytes.value_or(0)});
    }
  }
}

}  // namespace ncclbench::monitor
