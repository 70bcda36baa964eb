#include "results/reporters/job_page.hpp"

#include <fmt/format.h>

#include <set>
#include <utility>

#include "results/analysis/culprits.hpp"
#include "results/common/ranges.hpp"
#include "results/common/text.hpp"
#include "results/reporters/explanation.hpp"

namespace ncclbench::reporters {
namespace {

using analysis::RankPlaces;
using analysis::Wait;
using analysis::WaitGraph;

constexpr std::size_t most_shown_ranks = 32;
constexpr std::size_t most_shown_groups = 24;

/// The culprits, then the ranks that wait for them, and so on outwards. Of each call only a few are taken, so
/// that the later links of a chain find room.
RankPlaces ranks_to_show(const WaitGraph& graph, const std::set<std::size_t>& culprits) {
  constexpr std::size_t most_of_a_call = 7;
  std::set<std::size_t> shown;
  const auto show = [&](const auto& ranks, std::size_t most) {
    for (const std::size_t rank : ranks) {
      if (shown.size() < most_shown_ranks && most > 0 && shown.insert(rank).second) --most;
    }
  };
  show(culprits, most_shown_ranks / 2);
  for (std::size_t before = 0; std::exchange(before, shown.size()) != shown.size();) {
    const std::set<std::size_t> reached = shown;
    for (const Wait& wait : graph.waits) {
      if (std::ranges::any_of(wait.awaited, [&](std::size_t rank) { return reached.contains(rank); }))
        show(wait.waiters, most_of_a_call);
    }
  }
  for (std::size_t rank = 0; rank < graph.ranks.size(); ++rank) show(std::array{rank}, 1);
  RankPlaces sorted(shown.begin(), shown.end());
  std::stable_sort(sorted.begin(), sorted.end(),
                   [&](std::size_t a, std::size_t b) { return graph.ranks[a]->rank < graph.ranks[b]->rank; });
  return sorted;
}

std::string label_of_rank(const WaitGraph& graph, std::size_t rank) {
  const RankState& state = *graph.ranks[rank];
  return analysis::name_ranks(graph, {rank}) + (state.rank && !state.host.empty() ? " on " + state.host : "");
}

/// The groups in which the ranks wait, those that wait for a culprit first.
std::vector<std::string> groups_to_show(const WaitGraph& graph, const RankPlaces& ranks,
                                        const std::set<std::size_t>& culprits) {
  std::vector<std::string> groups;
  for (const bool next_to_culprit : {true, false}) {
    for (const std::size_t rank : ranks) {
      for (const std::size_t place : graph.waits_of[rank]) {
        const Wait& wait = graph.waits[place];
        const bool is_next =
            culprits.contains(rank) ||
            std::ranges::any_of(wait.awaited, [&](std::size_t other) { return culprits.contains(other); });
        if (is_next == next_to_culprit && groups.size() < most_shown_groups && !has(groups, wait.group))
          groups.push_back(wait.group);
      }
    }
  }
  return groups;
}

HeatCell cell_for(const WaitGraph& graph, std::size_t rank, const std::string& group, bool is_culprit) {
  HeatCell cell{.strength = 0.15, .caption = "is a member"};
  for (const Wait& wait : graph.waits) {
    if (wait.group != group) continue;
    if (has(wait.awaited, rank) && cell.text.empty())
      cell = {.strength = 0.4, .text = "A", .caption = "is awaited in " + graph.describe(wait)};
    if (has(wait.waiters, rank))
      cell = {.tone = Tone::warning,
              .strength = 0.45,
              .text = "W",
              .caption = "waits in " + graph.describe(wait)};
  }
  if (is_culprit)
    cell = {.tone = Tone::bad, .text = cell.text, .caption = "is a culprit, and " + cell.caption};
  cell.caption = label_of_rank(graph, rank) + " " + cell.caption;
  return cell;
}

Section groups_section(const WaitGraph& graph, const std::set<std::size_t>& culprits) {
  const RankPlaces ranks = ranks_to_show(graph, culprits);
  const std::vector<std::string> groups = groups_to_show(graph, ranks, culprits);
  if (groups.empty()) return {};
  Section section{.heading = "Ranks against groups"};
  HeatMap& map = section.heat_map;
  for (const std::size_t rank : ranks) map.columns.push_back(label_of_rank(graph, rank));
  for (std::size_t row = 0; row < groups.size(); ++row) {
    map.labels.push_back(graph.describe_group(groups[row]));
    for (std::size_t column = 0; column < ranks.size(); ++column) {
      if (!graph.members.contains(groups[row]) || !has(graph.members.at(groups[row]), ranks[column]))
        continue;
      HeatCell& cell = map.cells.emplace_back(
          cell_for(graph, ranks[column], groups[row], culprits.contains(ranks[column])));
      cell.row = row;
      cell.column = column;
    }
  }
  section.paragraphs = {
      "W: the rank waits in this group. A: the group waits for it. Culprits are red, and other members grey. "
      "Only groups in which a rank waits are shown."};
  if (ranks.size() < graph.ranks.size())
    section.paragraphs.push_back(fmt::format("These are the {} of {} ranks that are nearest to the cause.",
                                             ranks.size(), graph.ranks.size()));
  return section;
}

std::string describe_rank(const WaitGraph& graph, std::size_t rank) {
  const RankState& state = *graph.ranks[rank];
  if (!state.contact_detail.empty()) return state.contact_detail;
  if (!graph.waits_of[rank].empty()) {
    const Wait& wait = graph.waits[graph.waits_of[rank].front()];
    return (wait.is_certain ? "waits in " : "made as its last call ") + graph.describe(wait);
  }
  if (state.has_dump) return "has no call pending";
  return state.groups.empty() && analysis::describe_stack(state).empty() ? "left no record" : "";
}

/// Ranks that are alike share a row.
Section ranks_section(const WaitGraph& graph, const std::set<std::size_t>& culprits) {
  std::map<std::tuple<bool, std::string, std::string>, RankPlaces> alike;
  for (std::size_t rank = 0; rank < graph.ranks.size(); ++rank) {
    std::string code = analysis::describe_stack(*graph.ranks[rank]);
    const Call* call =
        graph.waits_of[rank].empty() ? nullptr : graph.waits[graph.waits_of[rank].front()].call;
    if (code.empty() && call != nullptr) code = call->code;
    alike[{!culprits.contains(rank), describe_rank(graph, rank), code}].push_back(rank);
  }
  Section section{.heading = "Where each rank is",
                  .table = {.header = {"ranks", "hosts", "state", "code"}, .text_columns = 4}};
  for (const auto& [key, ranks] : alike) {
    const auto& [is_bystander, state, code] = key;
    if (section.table.rows.size() == most_shown_ranks) {
      section.paragraphs = {"The JSON report has the other ranks."};
      break;
    }
    std::vector<std::string> hosts;
    for (const std::size_t rank : ranks) {
      if (!graph.ranks[rank]->host.empty()) hosts.push_back(graph.ranks[rank]->host);
    }
    section.table.rows.push_back(
        {{analysis::name_ranks(graph, ranks), is_bystander ? Tone::plain : Tone::bad},
         {format_hosts(hosts)},
         {state},
         {code}});
  }
  return section;
}

}  // namespace

Page job_page(const Report& report) {
  Page page{
      .title = "ncclbench " + report.kind, .verdict = summarize_job(report), .findings = report.findings};
  page.tone = has_severity(report.findings, Severity::error)     ? Tone::bad
              : has_severity(report.findings, Severity::warning) ? Tone::warning
                                                                 : Tone::plain;
  if (page.tone != Tone::plain) page.verdict = report.findings.front().summary;
  Section facts{
      .heading = "The job", .paragraphs = report.notes, .table = {.header = {"", ""}, .text_columns = 2}};
  for (const auto& [label, value] : facts_of_job(report)) facts.table.rows.push_back({{label}, {value}});
  if (report.job_state) {
    const WaitGraph graph(*report.job_state);
    const analysis::Blame blame = analysis::find_culprits(graph);
    std::set<std::size_t> culprits;
    for (const analysis::Culprit& culprit :
         blame.may_be_moving ? std::vector<analysis::Culprit>() : blame.culprits)
      culprits.insert(culprit.rank);
    if (blame.outcome != analysis::Outcome::no_hang) page.sections.push_back(groups_section(graph, culprits));
    page.sections.push_back(ranks_section(graph, culprits));
  }
  page.sections.push_back(std::move(facts));
  return page;
}

}  // namespace ncclbench::reporters
