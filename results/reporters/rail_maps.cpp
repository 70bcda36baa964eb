#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "results/analysis/leaves.hpp"
#include "results/common/statistics.hpp"
#include "results/common/units.hpp"
#include "results/reporters/acceptance.hpp"
#include "results/verdict/links.hpp"

namespace ncclbench::reporters {
namespace {

constexpr std::size_t most_map_columns = 32;

/// Five colors for the share of the fleet's bandwidth. Red begins where a test is too slow.
class GradedScale {
 public:
  explicit GradedScale(double tolerance)
      : grades_{{{1 - tolerance / 3, Tone::good, 0.25},
                 {1 - 2 * tolerance / 3, Tone::warning, 0.25},
                 {1 - tolerance, Tone::warning, 0.55},
                 {std::max(1 - 2 * tolerance, (1 - tolerance) / 2), Tone::bad, 0.65},
                 {0, Tone::bad, 1}}} {}

  /// A test may also miss a floor or the baseline, whatever its share.
  HeatCell cell(std::optional<double> share, bool is_good, bool has_failed) const {
    std::size_t place = has_failed ? grades_.size() - 1 : is_good ? 0 : 3;
    while (place + 1 < grades_.size() && share.value_or(1) < grades_.at(place).least) ++place;
    return {.tone = grades_.at(place).tone,
            .strength = grades_.at(place).strength,
            .text = has_failed ? "x"
                    : share    ? fmt::format("{:.0f}", 100 * *share)
                               : ""};
  }

  std::vector<HeatCell> legend() const {
    std::vector<HeatCell> entries;
    entries.reserve(grades_.size());
    for (const Grade& grade : grades_)
      entries.push_back({.tone = grade.tone,
                         .strength = grade.strength,
                         .caption = grade.least > 0 ? fmt::format("from {:.3g}%", 100 * grade.least)
                                                    : "less, or x for failed"});
    return entries;
  }

 private:
  struct Grade {
    double least;
    Tone tone;
    double strength;
  };
  std::array<Grade, 5> grades_;
};

using HostsByLeaf = std::vector<std::pair<std::string, std::vector<std::string>>>;

/// Each rail may have leaves of its own.
HostsByLeaf order_by_leaf(const Report& report, const std::vector<verdict::Link>& links,
                          const analysis::Leaves& leaves) {
  std::map<std::string, std::string> leaf_of;
  for (const verdict::Link& link : links) {
    for (std::size_t side = 0; side < 2; ++side)
      leaf_of[link.worst->hosts[side]] = leaves.leaf_at(*link.worst, side);
  }
  std::vector<std::string> hosts;
  hosts.reserve(report.verdicts.size());
  for (const HostVerdict& own : report.verdicts) hosts.push_back(own.host);
  HostsByLeaf ordered;
  for (const auto& [first_leaf, own] : leaves.group(hosts)) {
    // A host that was not tested stays with its neighbors.
    std::string leaf = first_leaf;
    if (const auto tested =
            std::ranges::find_if(own, [&](const std::string& host) { return leaf_of.contains(host); });
        tested != own.end())
      leaf = leaf_of.at(*tested);
    for (const std::string& host : own) {
      const std::string& at = leaf_of.try_emplace(host, leaf).first->second;
      const auto group = std::ranges::find(ordered, at, &HostsByLeaf::value_type::first);
      (group != ordered.end() ? *group : ordered.emplace_back(at, std::vector<std::string>()))
          .second.push_back(host);
    }
  }
  return ordered;
}

HeatMap map_pairs(const HostsByLeaf& ordered, const std::vector<verdict::Link>& links,
                  const GradedScale& scale) {
  HeatMap map{.legend = scale.legend()};
  std::map<std::string, std::size_t> places;
  for (const auto& [leaf, hosts] : ordered) {
    for (const std::string& host : hosts) {
      places[host] = map.labels.size();
      map.labels.push_back(leaf.empty() ? host : fmt::format("{}: {}", leaf, host));
    }
  }
  for (const verdict::Link& link : links) {
    HeatCell& cell = map.cells.emplace_back(scale.cell(link.share, link.good(), link.failed()));
    cell.row = places[link.a];
    cell.column = places[link.b];
    cell.caption = link.good() ? fmt::format("{} and {}: {} GB/s", link.a, link.b,
                                             format_figure(*link.worst->busbw_GBps))
                               : verdict::describe_link(link);
  }
  return map;
}

HeatCell cell_of_host(const std::string& host, std::vector<const verdict::Link*> links,
                      const GradedScale& scale) {
  if (links.empty()) return {.strength = 0.1, .text = "-", .caption = host + " was not tested"};
  std::ranges::sort(links,
                    [](const verdict::Link* a, const verdict::Link* b) { return verdict::is_worse(*a, *b); });
  const verdict::Link& middle = *links[links.size() / 2];
  HeatCell cell = scale.cell(middle.share, middle.good(), middle.failed());
  cell.caption = fmt::format(
      "{}: {}", host, middle.good() ? format_figure(*middle.worst->busbw_GBps) + " GB/s" : middle.problem);
  return cell;
}

HeatMap map_hosts(const HostsByLeaf& ordered, const std::vector<verdict::Link>& links,
                  const GradedScale& scale) {
  std::map<std::string, std::vector<const verdict::Link*>> by_host;
  for (const verdict::Link& link : links) {
    for (const std::string& host : {link.a, link.b}) by_host[host].push_back(&link);
  }
  HeatMap map{.legend = scale.legend()};
  for (const auto& [leaf, hosts] : ordered) {
    for (std::size_t place = 0; place < hosts.size(); ++place) {
      const std::size_t column = place % most_map_columns;
      if (column == 0)
        map.labels.push_back(leaf.empty() ? hosts[place] : fmt::format("{}: {}", leaf, hosts[place]));
      if (column == map.columns.size()) map.columns.push_back(fmt::format("+{}", column));
      HeatCell& cell = map.cells.emplace_back(cell_of_host(hosts[place], by_host[hosts[place]], scale));
      cell.row = map.labels.size() - 1;
      cell.column = column;
    }
  }
  return map;
}

}  // namespace

std::vector<Section> rail_maps(const Report& report, const verdict::Thresholds& thresholds) {
  constexpr std::size_t most_rails = 32;
  std::set<std::pair<std::size_t, std::string>> rails;  // 2 comes before 10
  for (const GroupTest& test : report.pairs) {
    if (rails.size() < most_rails) rails.emplace(test.rail.size(), test.rail);
  }
  const analysis::Leaves leaves(report);
  const GradedScale scale(thresholds.tolerance);
  const bool shows_pairs = report.verdicts.size() <= most_map_columns;
  std::vector<Section> sections;
  for (const auto& [length, rail] : rails) {
    const std::vector<verdict::Link> links = verdict::links_of(report, thresholds, rail);
    const HostsByLeaf ordered = order_by_leaf(report, links, leaves);
    sections.push_back(
        {.heading = !rail.empty()      ? "Rail " + rail
                    : rails.size() > 1 ? "All rails together"
                    : shows_pairs      ? "Pairs"
                                       : "Hosts",
         .heat_map = shows_pairs ? map_pairs(ordered, links, scale) : map_hosts(ordered, links, scale)});
  }
  if (!sections.empty())
    sections.front().paragraphs = {
        shows_pairs ? "Each pair, in percent of the fleet's bandwidth. An empty cell was not tested."
                    : "Each cell is a host, and shows its median pair in percent of the fleet's bandwidth. A "
                      "row is named by its first host."};
  return sections;
}

}  // namespace ncclbench::reporters
