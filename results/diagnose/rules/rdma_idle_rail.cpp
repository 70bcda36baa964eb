#include <fmt/format.h>
#include <fmt/ranges.h>

#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rails.hpp"
#include "results/diagnose/rule.hpp"
#include "results/diagnose/states.hpp"
#include "results/support/text.hpp"
#include "results/support/units.hpp"

namespace ncclbench::rules {
namespace {

bool fills_every_rail(const Report& report) {
  return std::ranges::any_of(report.results, [](const Row& row) {
    return row.time_us && row.bytes >= 64 * MiB &&
           has(std::array{"all_reduce", "all_gather", "reduce_scatter"}, row.collective);
  });
}

bool is_some_gpus_own(const Cluster& cluster, const Host& host, const RdmaPort* port, const PortList& due) {
  const DeviceList gpus = gpus_in_use(cluster, host);
  return cluster.report.backend == "nccl" && ((has(rdma_choice(cluster, host).named, port) &&
                                               cluster.processes_on(host.name).size() >= due.size()) ||
                                              std::ranges::any_of(gpus, [&](const PciDevice* gpu) {
                                                return nearest_ports(host, *gpu, due) == PortList{port};
                                              }));
}

Findings check_idle_rail(const Cluster& cluster) {
  const Report& report = cluster.report;
  if (stage_of(report) != Stage::finished || !cluster.spans_hosts() || !fills_every_rail(report)) return {};
  std::map<std::string, std::size_t> users = hosts_per_rail(cluster);
  Finding finding{.fix = launch_on_rdma(cluster) +
                         "\nif it stays idle, NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=GRAPH shows NCCL's view of "
                         "the machine, and ib_write_bw -d tests the rail alone"};
  for (const Host& host : report.hosts) {
    if (rails_used(cluster, host).empty()) continue;
    const PortList due = due_rails(cluster, host);
    std::uint64_t busiest = 0;
    for (const RdmaPort* port : due) busiest = std::max(busiest, bytes_on(*port));
    const auto is_idle = [&](const RdmaPort* port) {
      return port->use && port->use->sent_bytes && bytes_on(*port) < busiest / 100;
    };
    const bool mostly_busy = 2 * std::ranges::count_if(due, is_idle) <= std::ssize(due);
    for (const RdmaPort* port : due) {
      const bool used_elsewhere = 2 * users[port->name] > report.hosts.size();
      if (!is_idle(port) || !(used_elsewhere || (mostly_busy && is_some_gpus_own(cluster, host, port, due))))
        continue;
      blame_port(finding, host, *port, Grade::observed,
                 fmt::format("it moved {}, and the busiest rail {}", format_traffic(bytes_on(*port)),
                             format_traffic(busiest)));
    }
  }
  if (finding.hosts.empty()) return {};
  finding.summary = fmt::format("{} carried nothing{}, while the other rails did",
                                fmt::join(sorted_unique(finding.interfaces), ", "), on_hosts(finding.hosts));
  return {finding};
}

}  // namespace

Rule rdma_idle_rail() {
  return {.id = "rdma.idle-rail",
          .title = "A rail carries nothing while its siblings do",
          .explanation =
              "A large all-reduce, all-gather or reduce-scatter spreads over every rail. A port is judged "
              "where it is the one nearest to a GPU of the job, where a setting names it, or where most "
              "other hosts use their port of that name. Adapters for storage and management may be idle.",
          .check = check_idle_rail,
          .consequences = {"perf.below-expected"}};
}

}  // namespace ncclbench::rules
