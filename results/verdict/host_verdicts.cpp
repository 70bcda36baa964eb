#include "results/verdict/host_verdicts.hpp"

#include <fmt/format.h>

#include "results/analysis/leaves.hpp"
#include "results/analysis/rails.hpp"
#include "results/common/ranges.hpp"
#include "results/common/text.hpp"
#include "results/verdict/hardware_checks.hpp"
#include "results/verdict/slowdowns.hpp"

namespace ncclbench::verdict {
namespace {

using Reasons = std::map<std::string, std::vector<std::string>>;  // by host

void add_reason(Reasons& reasons, const std::string& host, std::string reason) {
  constexpr std::size_t most = 8;
  std::vector<std::string>& own = reasons[host];
  if (own.size() < most && !has(own, reason)) own.push_back(std::move(reason));
}

/// As for pairs, the better of two slow tests in one cycle counts, and a failure always does.
void judge_hosts_alone(Reasons& faults, Reasons& doubts, const Report& report, const Thresholds& thresholds) {
  std::set<std::tuple<std::string, int, std::string>> passed;
  for (const GroupTest& test : report.groups) {
    if (test.hosts.size() == 1 && thresholds.failure_reason(test).empty())
      passed.emplace(test.hosts[0], test.cycle, test.collective);
  }
  for (const GroupTest& test : report.groups) {
    if (test.hosts.size() != 1) continue;
    const std::string& host = test.hosts[0];
    if (test.failure.empty() && passed.contains({host, test.cycle, test.collective})) continue;
    add_reason(thresholds.is_slowed_by_cpu_wait(test) ? doubts : faults, host,
               (test.stage == AcceptStage::checks ? "" : "by itself: ") + thresholds.failure_reason(test));
  }
}

std::string describe_bad_pairs(const analysis::ReportIndex& report_index, const std::string& host,
                               const LinkList& links) {
  LinkList bad;
  std::copy_if(links.begin(), links.end(), std::back_inserter(bad),
               [](const Link* link) { return !link->good(); });
  const std::size_t bad_count = bad.size();
  const bool is_cpu_wait = !is_confirmed(links) && std::ranges::any_of(bad, &Link::is_slowed_by_cpu_wait);
  std::erase_if(bad, [&](const Link* link) { return link->is_slowed_by_cpu_wait != is_cpu_wait; });
  std::sort(bad.begin(), bad.end(), [](const Link* a, const Link* b) { return a->share < b->share; });
  const Link& typical = *bad[bad.size() / 2];
  const GroupTest& test = *typical.worst;
  const std::size_t side = test.hosts[0] == host ? 0 : 1;
  const std::string adapter = side < test.adapters.size() && !test.adapters[side].empty()
                                  ? describe_adapter(report_index, host, test.adapters[side])
                                  : test.rail;
  return fmt::format("{} of its {} are bad; with {}{}: {}{}", bad_count, count_of(links.size(), "pair"),
                     typical.other(host), adapter.empty() ? "" : " over " + adapter, typical.problem,
                     is_confirmed(links) || is_cpu_wait ? "" : "; that was not repeated");
}

void add_unclear_links(Reasons& doubts, const FaultIsolation& isolation,
                       const std::set<std::string>& proven) {
  for (const Link* link : isolation.between_islands) {
    for (const std::string& host : {link->a, link->b})
      add_reason(doubts, host, "it is fine within its group of hosts, but the path to another group is not");
  }
  for (const Link* link : isolation.unexplained) {
    const bool both_proven = proven.contains(link->a) && proven.contains(link->b);
    for (const std::string& host : {link->a, link->b}) {
      add_reason(doubts, host,
                 describe_link(*link) + (link->is_slowed_by_cpu_wait ? ""
                                         : !link->is_confirmed()     ? "; that was not repeated"
                                         : both_proven               ? "; both are fine with others"
                                                                     : "; either may be at fault"));
    }
  }
}

/// Where a host has failed by a test already, a finding about the same fault adds nothing.
void add_blames(Reasons& faults, Reasons& doubts, const Findings& blames) {
  for (const Finding& finding : blames) {
    for (const std::string& host : finding.hosts) {
      if (!faults.contains(host))
        add_reason(finding.guess ? doubts : faults, host, finding.id + ": " + finding.summary);
    }
  }
}

/// A pair that crosses a weak uplink says nothing of its hosts.
LinkList links_beside_weak_uplinks(const std::vector<Link>& links, const UplinkVerdicts& uplinks,
                                   const analysis::Leaves& leaves) {
  LinkList kept;
  for (const Link& link : links) {
    const auto is_crossed = [&](const WeakLeaf& weak) {
      return !weak.leaf.empty() &&
             (leaves.leaf_at(*link.worst, 0) == weak.leaf) != (leaves.leaf_at(*link.worst, 1) == weak.leaf);
    };
    if (std::ranges::none_of(uplinks.weak, is_crossed)) kept.push_back(&link);
  }
  return kept;
}

void add_hosts_behind_weak_uplinks(Reasons& doubts, const UplinkVerdicts& uplinks,
                                   const analysis::Leaves& leaves) {
  for (const WeakLeaf& weak : uplinks.weak) {
    for (const std::string& host : leaves.hosts_on(weak.leaf))
      add_reason(doubts, host, fmt::format("the uplink of its switch, {}, is weak", weak.leaf));
  }
}

std::string describe_cut(const Report& report) {
  const std::string planned = value_of(report.options, "duration");
  return fmt::format("the test was cut short{}{}",
                     report.duration_s ? fmt::format(" after {:.0f} s", *report.duration_s) : "",
                     planned.empty() ? "" : " of " + planned);
}

std::vector<std::string> all_hosts(const Report& report) {
  std::vector<std::string> hosts;
  std::set<std::string> seen;
  const auto add = [&](const std::string& host) {
    if (!host.empty() && seen.insert(host).second) hosts.push_back(host);
  };
  for (const Host& host : report.hosts) add(host.name);
  for (const Process& process : report.processes) add(process.host);
  for (const auto* tests : {&report.pairs, &report.groups}) {
    for (const GroupTest& test : *tests) std::for_each(test.hosts.begin(), test.hosts.end(), add);
  }
  return hosts;
}

}  // namespace

HostVerdicts::HostVerdicts(const analysis::ReportIndex& report_index, const Findings& blames)
    : thresholds(report_index.report),
      links(links_of(report_index.report, thresholds)),
      slowdowns(find_slowdowns(report_index.report, thresholds)),
      uplinks(judge_uplinks(report_index.report.uplinks, thresholds.uplink_tolerance)) {
  const Report& report = report_index.report;
  const analysis::Leaves leaves(report);
  const bool has_inventory = !report.processes.empty();
  Reasons faults = has_inventory ? hardware_faults(report_index, thresholds.criteria) : Reasons();
  Reasons doubts;
  judge_hosts_alone(faults, doubts, report, thresholds);
  for (const Slowdown& slowdown : slowdowns)
    add_reason(slowdown.with_others ? doubts : faults, slowdown.host, describe_slowdown(report, slowdown));
  add_blames(faults, doubts, blames);

  std::set<std::string> failed;
  // Once the verdicts are recorded, they hold what the findings have blamed.
  for (const HostVerdict& recorded : report.verdicts) {
    if (recorded.verdict == HostResult::fail) failed.insert(recorded.host);
  }
  for (const auto& [host, reasons] : faults) failed.insert(host);
  std::set<std::string> explained = failed;  // the hosts whose bad tests do not count against their partners
  for (const Slowdown& slowdown : slowdowns) explained.insert(slowdown.host);
  isolation = isolate_faults(links_beside_weak_uplinks(links, uplinks, leaves), explained);
  for (const auto& [host, own] : isolation.hosts) {
    add_reason(is_confirmed(own) ? faults : doubts, host, describe_bad_pairs(report_index, host, own));
    if (is_confirmed(own)) failed.insert(host);
  }
  add_hosts_behind_weak_uplinks(doubts, uplinks, leaves);

  const std::vector<std::string> hosts = all_hosts(report);
  const bool needs_pair = !links.empty() || (has_inventory && hosts.size() > 1);
  std::set<std::string> proven;
  for (const Link& link : links) {
    if (link.good()) proven.insert({link.a, link.b});
  }
  add_unclear_links(doubts, isolation, proven);
  for (const GroupTest& test : report.groups) {
    const std::string problem = thresholds.failure_reason(test);
    if (problem.empty() && !needs_pair) proven.insert(test.hosts.begin(), test.hosts.end());
    if (problem.empty() || test.hosts.size() < 2) continue;
    const auto has_failed = [&](const std::string& host) { return failed.contains(host); };
    const auto is_cause = [&](const Slowdown& slowdown) {
      return has(test.hosts, slowdown.host) && may_be_during(slowdown, test, report);
    };
    if (std::ranges::any_of(test.hosts, has_failed) || std::ranges::any_of(slowdowns, is_cause)) continue;
    for (const std::string& host : test.hosts)
      add_reason(doubts, host, fmt::format("{} together: {}", count_of(test.hosts.size(), "host"), problem));
  }

  for (const std::string& host : hosts) {
    if (report.ending) add_reason(doubts, host, describe_cut(report));
    if (!proven.contains(host) && !doubts.contains(host))
      add_reason(doubts, host,
                 needs_pair ? "it was not measured with any healthy host" : "it was not measured");
    verdicts.push_back(faults.contains(host)   ? HostVerdict{host, HostResult::fail, faults[host]}
                       : doubts.contains(host) ? HostVerdict{host, HostResult::unclear, doubts[host]}
                                               : HostVerdict{host, HostResult::pass});
    verdicts.back().leaf = leaves.leaf_of(host);
    const Host* own = report_index.host(host);
    if (verdicts.back().verdict == HostResult::pass && own != nullptr &&
        analysis::lacks_rdma_counters(report_index, *own))
      verdicts.back().reasons = {"its link errors were not checked, since its RDMA ports show no counters"};
  }
}

std::vector<std::string> HostVerdicts::hosts_with(HostResult result) const {
  std::vector<std::string> hosts;
  for (const HostVerdict& own : verdicts) {
    if (own.verdict == result) hosts.push_back(own.host);
  }
  return hosts;
}

bool has_unclear_host(const Report& report) {
  return std::any_of(report.verdicts.begin(), report.verdicts.end(),
                     [](const HostVerdict& own) { return own.verdict == HostResult::unclear; });
}

}  // namespace ncclbench::verdict
