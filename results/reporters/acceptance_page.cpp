#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "results/common/ranges.hpp"
#include "results/common/units.hpp"
#include "results/diagnose/outcome.hpp"
#include "results/reporters/acceptance.hpp"
#include "results/verdict/host_verdicts.hpp"

namespace ncclbench::reporters {
namespace {

/// Hosts with the same verdict and reasons share a row.
Section verdicts_section(const Report& report) {
  constexpr std::array by_gravity{HostResult::fail, HostResult::unclear, HostResult::pass};
  constexpr std::array tones{Tone::good, Tone::bad, Tone::warning};
  Section section{.paragraphs = report.notes,
                  .table = {.header = {"verdict", "hosts", "why"}, .text_columns = 3}};
  for (const HostResult result : by_gravity) {
    std::map<std::string, std::vector<std::string>> by_reason;
    for (const HostVerdict& own : report.verdicts) {
      if (own.verdict != result) continue;
      const std::size_t more = own.reasons.size() - std::min<std::size_t>(own.reasons.size(), 1);
      by_reason[(own.reasons.empty() ? "" : own.reasons.front()) +
                (more > 0 ? fmt::format(" (and {} more)", more) : "")]
          .push_back(own.host);
    }
    for (const auto& [reason, hosts] : by_reason) {
      section.table.rows.push_back({{std::string(name(result)), tones.at(static_cast<std::size_t>(result))},
                                    {format_hosts(hosts)},
                                    {reason}});
    }
  }
  return section;
}

/// In a large fleet a cell stands for a block of hosts, and shows its worst pair.
HeatMap map_pairs(const verdict::HostVerdicts& host_verdicts) {
  constexpr std::size_t most_blocks = 64;
  const std::vector<HostVerdict>& hosts = host_verdicts.verdicts;
  const std::size_t each = (hosts.size() + most_blocks - 1) / most_blocks;
  HeatMap map;
  std::map<std::string, std::size_t> block_of;
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    block_of[hosts[i].host] = i / each;
    if (i % each == 0) map.labels.push_back(hosts[i].host + (each > 1 ? "+" : ""));
  }

  std::map<std::pair<std::size_t, std::size_t>, const verdict::Link*> worst;
  for (const verdict::Link& link : host_verdicts.links) {
    const verdict::Link*& kept = worst[std::minmax(block_of[link.a], block_of[link.b])];
    if (kept == nullptr || verdict::is_worse(link, *kept)) kept = &link;
  }
  for (const auto& [place, link] : worst) {
    const double share = link->share.value_or(1);
    map.cells.push_back({.row = place.first,
                         .column = place.second,
                         .tone = link->good()     ? Tone::good
                                 : link->failed() ? Tone::bad
                                                  : Tone::warning,
                         .strength = link->failed() ? 1
                                                    : std::clamp((link->good() ? 1.15 : 1.3) - share,
                                                                 link->good() ? 0.1 : 0.45, 0.8),
                         .text = link->failed() ? "x"
                                 : link->share  ? fmt::format("{:.0f}", 100 * share)
                                                : "",
                         .caption = link->good() ? fmt::format("{} and {}: {} GB/s", link->a, link->b,
                                                               format_figure(*link->worst->busbw_GBps))
                                                 : verdict::describe_link(*link)});
  }
  return map;
}

}  // namespace

Page acceptance_page(const Report& report) {
  const verdict::HostVerdicts host_verdicts((analysis::ReportIndex(report)));
  Page page{.title = "ncclbench acceptance test",
            .verdict = summarize_verdicts(report),
            .overview = verdicts_section(report),
            .findings = diagnose::findings_with_outcome(report)};
  page.tone = has_severity(page.findings, Severity::error) ? Tone::bad : Tone::good;
  std::erase_if(page.findings, [](const Finding& finding) {
    return finding.id.starts_with("accept.") && !finding.hosts.empty();
  });
  if (host_verdicts.links.empty()) return page;

  page.sections.push_back(
      {.heading = "Pairs",
       .paragraphs = {"Each pair's worst rail, in percent of the fleet's bandwidth. Amber is too "
                      "slow, x failed, and an empty cell was not tested."},
       .heat_map = map_pairs(host_verdicts)});
  Section bad{.heading = "Every bad pair", .table = {.header = {"pair"}}, .is_detail = true};
  for (const verdict::Link& link : host_verdicts.links) {
    if (!link.good()) bad.table.rows.push_back({{verdict::describe_link(link)}});
  }
  page.sections.push_back(std::move(bad));
  return page;
}

}  // namespace ncclbench::reporters
