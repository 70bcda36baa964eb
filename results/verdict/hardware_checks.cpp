#include "results/verdict/hardware_checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "results/analysis/networks.hpp"
#include "results/analysis/rails.hpp"
#include "results/analysis/timeline.hpp"
#include "results/analysis/usage.hpp"
#include "results/common/text.hpp"

namespace ncclbench::verdict {
namespace {

/// A host's amount of something, and the part that sets it.
struct Amount {
  double value = 0;
  std::string part;
};

struct HardwareSummary {
  std::string name;
  std::string_view unit;
  std::optional<Amount> (*amount_on)(const analysis::ReportIndex&, const Host&);
};

std::optional<Amount> count_gpus(const analysis::ReportIndex& report_index, const Host& host) {
  std::set<std::string> taken, present;
  for (const Process* process : report_index.processes_on(host.name)) {
    for (const Gpu& gpu : process->gpus) taken.insert(gpu.uuid);
    for (const GpuHealth& gpu : process->gpu_health) {
      if (!gpu.uuid.empty()) present.insert(gpu.uuid);
    }
  }
  return Amount{static_cast<double>(std::max(taken.size(), present.size()))};
}

std::optional<Amount> count_nvlinks(const analysis::ReportIndex& report_index, const Host& host) {
  std::map<std::string, int> by_gpu;
  for (const Process* process : report_index.processes_on(host.name)) {
    for (const GpuHealth& gpu : process->gpu_health) by_gpu[gpu.pci_address] = gpu.nvlinks.value_or(0);
  }
  if (by_gpu.empty()) return std::nullopt;
  Amount total;
  for (const auto& [address, links] : by_gpu) total.value += links;
  return total;
}

/// The links that the job's data may take off the host, with their rates in Gbit/s where those are known.
std::map<std::string, std::optional<double>> rail_rates(const analysis::ReportIndex& report_index,
                                                        const Host& host) {
  std::map<std::string, std::optional<double>> rails;
  for (const RdmaPort* port : analysis::due_rails(report_index, host)) rails[port->name] = port->rate_Gbps;
  // On a cluster with RDMA, a host that has lost it all has no rail, whatever Ethernet it has.
  const auto has_rails = [&](const Host& any) {
    return !any.rdma_ports.empty() && !analysis::due_rails(report_index, any).empty();
  };
  if (!rails.empty() || std::ranges::any_of(report_index.report.hosts, has_rails)) return rails;
  for (const std::string& name : analysis::selected_interfaces(report_index, host)) {
    const Interface* interface = find_interface(host, name);
    if (interface == nullptr || !interface->running || interface->kind == InterfaceKind::loopback) continue;
    rails[name] = interface->speed_Mbps ? std::optional(*interface->speed_Mbps / 1000.0) : std::nullopt;
  }
  return rails;
}

std::optional<Amount> count_rails(const analysis::ReportIndex& report_index, const Host& host) {
  return Amount{static_cast<double>(rail_rates(report_index, host).size())};
}

std::optional<Amount> slowest_rail(const analysis::ReportIndex& report_index, const Host& host) {
  std::optional<Amount> slowest;
  for (const auto& [name, Gbps] : rail_rates(report_index, host)) {
    if (Gbps && (!slowest || *Gbps < slowest->value))
      slowest = {*Gbps, describe_adapter(report_index, host.name, name)};
  }
  return slowest;
}

const std::vector<HardwareSummary>& hardware_summaries() {
  static const std::vector<HardwareSummary> all{
      {"gpus", "GPUs", count_gpus},
      {"nvlinks", "active NVLinks", count_nvlinks},
      {"rails", "active rails", count_rails},
      {"rate", "Gbit/s", slowest_rail},
  };
  return all;
}

/// The value that more than half of the hosts have.
template <class Value>
std::optional<Value> value_of_most(const std::vector<Value>& values) {
  std::map<Value, std::size_t> votes;
  for (const Value& value : values) {
    if (2 * ++votes[value] > values.size()) return value;
  }
  return std::nullopt;
}

using Faults = std::map<std::string, std::vector<std::string>>;

void compare_firmware(Faults& faults, const analysis::ReportIndex& report_index) {
  std::map<std::string, std::vector<std::pair<const Host*, const RdmaPort*>>> by_board;
  for (const Host& host : report_index.report.hosts) {
    for (const RdmaPort* port : analysis::due_rails(report_index, host))
      by_board[port->board].emplace_back(&host, port);
  }
  for (const auto& [board, rails] : by_board) {
    std::vector<std::string> versions;
    for (const auto& [host, port] : rails) versions.push_back(port->firmware);
    const std::optional<std::string> usual = value_of_most(versions);
    for (const auto& [host, port] : rails) {
      if (!usual || port->firmware == *usual) continue;
      faults[host->name].push_back(fmt::format("{} has firmware {}, where {} is usual",
                                               analysis::describe_port(*port), port->firmware, *usual));
    }
  }
}

/// Errors from before the test are not held against a host.
void add_new_errors(Faults& faults, const analysis::ReportIndex& report_index, const Host& host) {
  for (const RdmaPort* port : analysis::due_rails(report_index, host)) {
    if (const Counters errors = analysis::link_errors(*port); analysis::has_many_errors(errors))
      faults[host.name].push_back(
          fmt::format("on {}, {}", analysis::describe_port(*port), analysis::describe_increase(errors)));
  }
  std::set<std::string> seen;
  for (const Process* process : report_index.processes_on(host.name)) {
    for (const GpuHealth& gpu : process->gpu_health) {
      if (!seen.insert(gpu.pci_address).second) continue;
      for (const std::string& defect : analysis::defects_of(gpu))
        faults[host.name].push_back(fmt::format("the GPU at {}: {}", gpu.pci_address, defect));
    }
  }
}

/// One sample of throttling may be a moment's peak. Errors on a cable count as they do at the end of a run.
void add_timed_faults(Faults& faults, const analysis::ReportIndex& report_index) {
  const Report& report = report_index.report;
  for (const analysis::LinkFlap& flap : analysis::link_flaps(report_index)) {
    if (flap.carries_data && !flap.is_shared)
      faults[flap.host].push_back(analysis::describe_flap(report, flap));
  }
  std::map<std::tuple<std::string, std::string, std::string>, CounterRise> sums;
  for (const CounterRise& rise : report.timeline.rises) {
    const auto [sum, is_new] = sums.try_emplace({rise.host, rise.device, rise.counter}, rise);
    if (!is_new) sum->second.increase += rise.increase;
    sum->second.last_s = rise.last_s;
  }
  for (const auto& [key, sum] : sums) {
    const Host* host = report_index.host(sum.host);
    const std::string span = fmt::format("from {} to {}", analysis::describe_moment(report, sum.time_s),
                                         analysis::describe_moment(report, sum.last_s));
    if (host == nullptr || sum.counter.starts_with("carrier_") || sum.counter == "link_downed") continue;
    if (analysis::find_port(*host, sum.device) == nullptr && find_interface(*host, sum.device) == nullptr) {
      if (sum.increase > 1)
        faults[sum.host].push_back(
            fmt::format("the GPU at {}: {} under load, {}", sum.device, sum.counter, span));
    } else if (analysis::has_many_errors({{sum.counter, sum.increase}}) &&
               rail_rates(report_index, *host).contains(sum.device)) {
      faults[sum.host].push_back(fmt::format("on {}, {} rose by {} {}",
                                             describe_adapter(report_index, sum.host, sum.device),
                                             sum.counter, sum.increase, span));
    }
  }
}

}  // namespace

Faults dead_rails(const analysis::ReportIndex& report_index) {
  const std::vector<Host>& hosts = report_index.report.hosts;
  const auto is_down = [](const Interface& interface) {
    return !interface.running && !interface.addresses.empty();
  };
  Faults faults;
  if (std::ranges::none_of(hosts,
                           [&](const Host& host) { return std::ranges::any_of(host.interfaces, is_down); }))
    return faults;
  std::map<std::string, std::size_t> users;  // by subnet
  for (const Host& host : hosts) {
    for (const std::string& name : analysis::selected_interfaces(report_index, host)) {
      const Interface* interface = find_interface(host, name);
      if (interface == nullptr || analysis::is_inner_bridge(*interface)) continue;
      for (const std::string& subnet : sorted_unique(analysis::subnets_of({*interface}))) ++users[subnet];
    }
  }
  for (const Host& host : hosts) {
    for (Interface interface : host.interfaces) {
      if (!is_down(interface) || analysis::is_inner_bridge(interface)) continue;
      interface.running = true;
      const auto is_in_use = [&](const std::string& subnet) {
        return users.contains(subnet) && 2 * users.at(subnet) >= hosts.size();
      };
      if (std::ranges::any_of(analysis::subnets_of({interface}), is_in_use))
        faults[host.name].push_back(describe_adapter(report_index, host.name, interface.name) +
                                    (interface.up ? " has no carrier" : " is down"));
    }
  }
  return faults;
}

std::vector<std::string> expectable_hardware() {
  std::vector<std::string> names;
  for (const HardwareSummary& piece : hardware_summaries()) names.push_back(piece.name);
  return names;
}

std::string describe_adapter(const analysis::ReportIndex& report_index, const std::string& host,
                             const std::string& adapter) {
  const Host* own = report_index.host(host);
  if (own == nullptr) return adapter;
  if (const RdmaPort* port = analysis::find_port(*own, adapter)) return analysis::describe_port(*port);
  const PciDevice* nic = analysis::device_of_netdev(*own, adapter);
  return nic != nullptr ? fmt::format("{} ({})", adapter, nic->address) : adapter;
}

std::map<std::string, std::vector<std::string>> hardware_faults(const analysis::ReportIndex& report_index,
                                                                const Criteria& criteria) {
  Faults faults = dead_rails(report_index);
  add_timed_faults(faults, report_index);
  for (const HardwareSummary& piece : hardware_summaries()) {
    std::map<std::string, std::optional<Amount>> amounts;
    std::vector<double> known;
    for (const Host& host : report_index.report.hosts) {
      if (const auto& amount = amounts[host.name] = piece.amount_on(report_index, host))
        known.push_back(amount->value);
    }
    const bool expected = criteria.expected.contains(piece.name);
    const std::optional<double> due = expected ? criteria.expected.at(piece.name) : value_of_most(known);
    for (const auto& [host, amount] : amounts) {
      if (!due || (amount ? amount->value >= *due : !expected)) continue;
      faults[host].push_back(fmt::format("{} has {} {}, where {:g} {}",
                                         amount && !amount->part.empty() ? amount->part : "it",
                                         amount ? fmt::format("{:g}", amount->value) : "an unknown number of",
                                         piece.unit, *due, expected ? "are expected" : "are usual"));
    }
  }
  compare_firmware(faults, report_index);
  for (const Host& host : report_index.report.hosts) add_new_errors(faults, report_index, host);
  return faults;
}

}  // namespace ncclbench::verdict
