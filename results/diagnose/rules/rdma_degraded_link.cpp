#include <fmt/format.h>
#include <fmt/ranges.h>

#include "results/analysis/rails.hpp"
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
          "rose during the run. Errors from before the run are ignored. One slow rail slows every ring.",
      .check = check_degraded_link,
      .consequences = {ids::rdma_idle_rail, ids::perf_below_expected, ids::run_straggler}};
}

}  // namespace ncclbench::diagnose::rules
