#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "results/analysis/leaves.hpp"
#include "results/analysis/rails.hpp"
#include "results/common/ranges.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

/// The rate that at least half of the rails of one name, and of one board, reach.
std::map<std::string, double> usual_rail_rates(const analysis::ReportIndex& report_index) {
  std::map<std::string, std::vector<double>> rates;
  for (const Host& host : report_index.report.hosts) {
    for (const RdmaPort* port : analysis::rails_of(report_index, host)) {
      if (!port->rate_Gbps) continue;
      rates[port->name + " " + port->board].push_back(*port->rate_Gbps);
      if (!port->board.empty()) rates[port->board].push_back(*port->rate_Gbps);
    }
  }
  std::map<std::string, double> usual;
  for (auto& [kind, all] : rates) {
    std::ranges::sort(all);
    usual[kind] = all[all.size() / 2];
  }
  return usual;
}

/// Lanes times the lane's rate, from "4xNDR".
double rate_of_cable(const std::string& rate) {
  static const std::map<std::string, double> lane_Gbps{{"SDR", 2.5},  {"DDR", 5},   {"QDR", 10},
                                                       {"FDR10", 10}, {"FDR", 14},  {"EDR", 25},
                                                       {"HDR", 50},   {"NDR", 100}, {"XDR", 200}};
  const std::size_t mark = rate.find('x');
  const auto lane = lane_Gbps.find(rate.substr(mark + 1));
  return lane == lane_Gbps.end() ? 0 : lane->second * parse_number<int>(rate.substr(0, mark)).value_or(0);
}

using PortsOfKind = std::vector<SwitchPort> Switch::*;

/// The rate of over two thirds of these switches' ports, if there is such a rate.
std::string usual_cable_rate(std::span<const Switch> switches, PortsOfKind kind) {
  std::map<std::string, std::size_t> counts;
  std::size_t total = 0;
  for (const Switch& each : switches) {
    for (const SwitchPort& port : each.*kind) ++counts[port.rate];
    total += (each.*kind).size();
  }
  const auto usual =
      std::ranges::find_if(counts, [&](const auto& entry) { return 3 * entry.second > 2 * total; });
  return usual == counts.end() ? "" : usual->first;
}

/// Adds one switch's slow cables of one kind. Returns whether they differ from its own usual rate too.
bool add_slow_cables(Finding& finding, const Switch& each, PortsOfKind kind, const std::string& fabrics_rate,
                     const std::set<std::string>& left_out) {
  const std::string own_rate = usual_cable_rate({&each, 1}, kind);
  const std::string& usual = rate_of_cable(own_rate) > rate_of_cable(fabrics_rate) ? own_rate : fabrics_rate;
  std::map<std::pair<std::string, std::string>, std::vector<int>> ports;  // by peer and rate
  for (const SwitchPort& port : each.*kind) {
    if (rate_of_cable(port.rate) == 0 || rate_of_cable(port.rate) >= rate_of_cable(usual) ||
        left_out.contains(port.peer))
      continue;
    finding.switches.push_back(each.name);
    if (!port.peer.empty()) (kind == &Switch::hosts ? finding.hosts : finding.switches).push_back(port.peer);
    if (!port.adapter.empty()) finding.interfaces.push_back(port.adapter);
    const std::string peer =
        port.peer.empty() ? "the adapter " + port.guid : std::string(trim(port.peer + " " + port.adapter));
    ports[{peer, port.rate}].push_back(port.number.value_or(0));
  }
  for (const auto& [cable, numbers] : ports)
    add_evidence(
        finding, Grade::declared,
        fmt::format("{} {} of {} {} to {} at {}, where {} is usual", numbers.size() == 1 ? "port" : "ports",
                    format_numbers(sorted_unique(numbers)), each.name, numbers.size() == 1 ? "leads" : "lead",
                    cable.first, cable.second, usual));
  return std::ranges::any_of(ports, [&](const auto& entry) { return entry.first.second != own_rate; });
}

/// A fabric may mix generations, so a switch on which nearly all cables are slower is only a guess.
Findings check_cable_rates(const analysis::ReportIndex& report_index) {
  const std::optional<Fabric>& fabric = report_index.report.fabric;
  if (!fabric) return {};
  Finding finding{.fix =
                      "clean, reseat or replace those cables; mlxlink -d lid-LID -p PORT -c -m shows a "
                      "port's errors and signal",
                  .guess = true};
  for (const PortsOfKind kind : {&Switch::hosts, &Switch::switches}) {
    const std::string usual = usual_cable_rate(fabric->switches, kind);
    std::set<std::string> left_out = analysis::service_hosts(*fabric);
    // A cable between switches is told from its leaf's end.
    for (const bool is_leaf : {true, false}) {
      for (const Switch& each : fabric->switches) {
        if (each.hosts.empty() == is_leaf) continue;
        if (add_slow_cables(finding, each, kind, usual, left_out)) finding.guess = false;
        if (has(finding.switches, each.name)) left_out.insert(each.name);
      }
    }
  }
  finding.summary =
      "some links of the fabric have trained below the rate of their neighbors" + on_hosts(finding.hosts);
  return finding.evidence.empty() ? Findings() : Findings{finding};
}

Findings check_degraded_link(const analysis::ReportIndex& report_index) {
  if (!analysis::network_matters(report_index)) return {};
  std::map<std::string, double> usual = usual_rail_rates(report_index);
  Finding finding;
  bool in_slot = false;
  for (const Host& host : report_index.report.hosts) {
    // NCCL may skip a rail because it is slow.
    predict::PortList rails = analysis::rails_of(report_index, host);
    for (const RdmaPort* port : rails.empty() ? predict::PortList() : analysis::due_rails(report_index, host))
      rails.push_back(port);
    for (const RdmaPort* port : sorted_unique(rails)) {
      const auto report = [&](const std::string& text) {
        add_culprit_port(finding, host, *port, Grade::observed, text);
      };
      const double due = std::max(usual[port->name + " " + port->board], usual[port->board]);
      if (port->rate_Gbps && *port->rate_Gbps < due) {
        report(fmt::format("{:g} Gbit/s, while similar ports have {:g}", *port->rate_Gbps, due));
      } else if (port->link_layer == "InfiniBand" && port->lanes == 1) {
        report(fmt::format("one lane, at {:g} Gbit/s", port->rate_Gbps.value_or(0)));
      }
      if (analysis::has_many_errors(analysis::link_errors(*port)))
        report(analysis::describe_increase(analysis::link_errors(*port)));
      const PciDevice* nic = analysis::device_of(host, *port);
      if (const PciLink* link = nic != nullptr ? analysis::degraded_link(*nic) : nullptr) {
        report(analysis::describe_pci_link(*link));
        in_slot = true;
      }
    }
  }
  if (finding.hosts.empty()) return {};
  finding.summary = fmt::format("the link of {} is degraded{}",
                                fmt::join(sorted_unique(finding.interfaces), ", "), on_hosts(finding.hosts));
  finding.fix =
      in_slot
          ? "reseat the card or its riser, and check the slot's speed in the BIOS; lspci -vv shows LnkCap "
            "and LnkSta"
          : fmt::format(
                "clean, reseat or replace the cable; ssh {} mlxlink -d {} -c -m shows its errors and signal",
                shell_word(finding.hosts.front()), shell_word(split(finding.interfaces.front(), ":").at(0)));
  return {finding};
}

}  // namespace

Rule rdma_degraded_link() {
  return {
      .id = ids::rdma_degraded_link,
      .title = "An RDMA link is slower than it should be, or has errors",
      .explanation =
          "A rail runs below the rate of similar ports on the same host or on other hosts, or on a single "
          "InfiniBand lane; its PCIe link has trained below what both ends can do; or its error counters "
          "rose during the run. Errors from before the run are ignored. One slow rail slows every ring. In "
          "the output of ibnetdiscover, it is a link below the rate of two thirds of its kind on that "
          "switch.",
      .check = check_degraded_link,
      .consequences = {ids::rdma_idle_rail, ids::perf_below_expected, ids::run_straggler},
      .check_events = check_cable_rates,
      .blames_host = true};
}

}  // namespace ncclbench::diagnose::rules
