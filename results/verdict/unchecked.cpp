#include "results/verdict/unchecked.hpp"

#include <fmt/format.h>

#include <set>

#include "results/analysis/leaves.hpp"
#include "results/analysis/rails.hpp"
#include "results/common/ranges.hpp"
#include "results/common/text.hpp"
#include "results/verdict/criteria.hpp"

namespace ncclbench::verdict {
namespace {

void add_unchecked_gpus(std::vector<std::string>& lines, const analysis::ReportIndex& report_index) {
  std::vector<std::string> idle, unwatched;
  for (const Host& host : report_index.report.hosts) {
    std::set<std::string> taken, seen;
    for (const Process* process : report_index.processes_on(host.name)) {
      for (const Gpu& gpu : process->gpus) taken.insert(gpu.pci_address);
      for (const GpuHealth& gpu : process->gpu_health) seen.insert(gpu.pci_address);
    }
    if (seen.size() > taken.size()) idle.push_back(host.name);
    if (seen.empty() && !taken.empty()) unwatched.push_back(host.name);
  }
  if (report_index.report.buffers == "host") {
    lines.emplace_back("GPUs and their links: the test ran on host memory");
  } else if (!idle.empty()) {
    lines.push_back(fmt::format("the speed of the GPUs that no rank took on {}: start a rank for each GPU",
                                format_hosts(idle)));
  }
  if (!unwatched.empty())
    lines.push_back(
        fmt::format("the GPUs' errors and throttling on {}: NVML does not answer", format_hosts(unwatched)));
}

void add_unchecked_switches(std::vector<std::string>& lines, const Report& report) {
  const analysis::Leaves leaves(report);
  std::vector<std::string> hosts;
  for (const Host& host : report.hosts) hosts.push_back(host.name);
  if (!leaves.any()) {
    if (hosts.size() > 2)
      lines.emplace_back(report.fabric ? "the switches' uplinks: --fabric names none of these hosts"
                                       : "the switches' uplinks under full load: give --fabric FILE");
    return;
  }
  std::set<std::string> tested;
  for (const UplinkTest& test : report.uplinks) tested.insert(test.switches.begin(), test.switches.end());
  std::vector<std::string> untested;
  for (const auto& [leaf, own] : leaves.group(hosts)) {
    if (leaf.empty())
      lines.push_back(fmt::format("the uplinks of {}: their switch is not known", format_hosts(own)));
    if (!leaf.empty() && !tested.contains(leaf)) untested.push_back(leaf);
  }
  if (!untested.empty())
    lines.push_back(fmt::format("the uplinks of {}: no test led out of there", format_hosts(untested)));
  if (tested.size() == 2)
    lines.emplace_back("which of the two leaves limits the path between them: that takes a third");
}

}  // namespace

std::vector<std::string> list_unchecked(const analysis::ReportIndex& report_index) {
  const Report& report = report_index.report;
  std::vector<std::string> lines;
  if (report.ending) lines.emplace_back("all that was still to come when the test was cut short");
  if (report.baseline.empty() && !criteria_from(report.options).min_busbw_GBps) {
    lines.emplace_back(report.verdicts.size() < 3
                           ? "speed is not judged: that needs three hosts, --min-busbw or --baseline"
                           : "whether all hosts are equally slow: give --min-busbw or --baseline");
  }
  if (report.processes.empty()) {
    lines.emplace_back("the hosts' hardware and error counters: saved runs do not show them");
    return lines;
  }
  add_unchecked_gpus(lines, report_index);
  std::vector<std::string> uncounted;
  for (const Host& host : report.hosts) {
    if (analysis::lacks_rdma_counters(report_index, host)) uncounted.push_back(host.name);
  }
  if (!uncounted.empty())
    lines.push_back(
        fmt::format("link errors on {}: their RDMA ports show no counters", format_hosts(uncounted)));
  add_unchecked_switches(lines, report);
  return lines;
}

}  // namespace ncclbench::verdict
