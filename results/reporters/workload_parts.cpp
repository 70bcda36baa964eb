#include "results/reporters/workload_parts.hpp"

#include <fmt/format.h>

#include "results/common/text.hpp"
#include "results/common/units.hpp"
#include "results/reporters/page_parts.hpp"
#include "results/reporters/page_text.hpp"

namespace ncclbench::reporters {
namespace {

constexpr std::size_t most_sizes_shown = 20;  // of a collective
constexpr std::size_t most_ranks_shown = 16;

Cell time_cell(std::optional<double> us) { return {us ? format_duration(Microseconds(*us)) : "-"}; }

template <class Number>
Cell count_cell(const std::optional<Number>& count) {
  return {count ? std::to_string(*count) : "-"};
}

std::string describe_source(const Workload& workload) {
  if (workload.format == "list") return "A list of tensors";
  std::string text = workload.format == "horovod" ? "Horovod timeline" : "PyTorch trace";
  if (workload.rank) text += fmt::format(" of rank {}", *workload.rank);
  if (workload.rank && workload.world_size) text += fmt::format(" of {}", *workload.world_size);
  if (workload.steps) text += ", " + count_of(static_cast<std::size_t>(*workload.steps), "step");
  if (workload.traced_step_us) text += " of " + time_cell(workload.traced_step_us).text;
  return text;
}

Section totals_section(const Workload& workload) {
  Section section{.heading = describe_source(workload),
                  .table = {.header = {"collective", "calls", "input bytes", ""}}};
  const auto add = [&](const std::string& title, const CallTotals& totals) {
    section.table.rows.push_back({{title},
                                  {std::to_string(totals.calls)},
                                  {std::to_string(totals.input_bytes)},
                                  {format_traffic(totals.input_bytes)}});
  };
  for (const auto& [collective, totals] : workload.collectives) add(collective, totals);
  if (workload.collectives.size() > 1) add("all", totals_of(workload));
  return section;
}

Section sizes_section(const Workload& workload) {
  Section section{
      .heading = "Calls by size",
      .table = {.header = {"collective", "type", "input", "ranks", "calls", "traced"}, .text_columns = 2}};
  const bool replayed =
      std::ranges::any_of(workload.sizes, [](const CallSize& size) { return size.replayed_us.has_value(); });
  if (replayed) section.table.header.insert(section.table.header.end(), {"replayed", "bus GB/s"});
  std::map<std::string, std::size_t> counts;
  std::map<std::pair<std::string, std::string>, std::size_t> left_out;
  for (const CallSize& size : workload.sizes) {
    if (!size.skipped.empty()) left_out[{size.collective, size.skipped}] += size.calls;
    if (++counts[size.collective] > most_sizes_shown) continue;
    section.table.rows.push_back({{size.collective},
                                  {size.datatype.empty() ? "-" : size.datatype},
                                  {size.input_bytes ? format_size(*size.input_bytes) : "-"},
                                  count_cell(size.group_size),
                                  {std::to_string(size.calls)},
                                  time_cell(size.traced_us),
                                  time_cell(size.replayed_us),
                                  figure_cell(size.busbw_GBps)});
    section.table.rows.back().resize(section.table.header.size());
  }
  for (const auto& [collective, count] : counts) {
    if (count > most_sizes_shown)
      section.paragraphs.push_back(fmt::format("{} has {} with fewer bytes, which the JSON lists", collective,
                                               count_of(count - most_sizes_shown, "more size")));
  }
  for (const auto& [what, calls] : left_out)
    section.paragraphs.push_back(
        fmt::format("not replayed: {} of {}, since {}", count_of(calls, "call"), what.first, what.second));
  return section;
}

Section waits_section(const Workload& workload) {
  Section section{
      .heading = "Waiting in the traced job",
      .table = {.header = {"rank", "waited", "came last", "kept others waiting"}, .text_columns = 0}};
  std::vector<RankWait> waits = workload.waits;
  std::ranges::stable_sort(waits, std::greater(), &RankWait::waited_for_us);
  waits.resize(std::min(waits.size(), most_ranks_shown));
  for (const RankWait& wait : waits) {
    section.table.rows.push_back({{std::to_string(wait.rank)},
                                  time_cell(wait.waiting_us),
                                  {count_of(wait.times_last, "time")},
                                  time_cell(wait.waited_for_us)});
  }
  if (!waits.empty() && waits[0].waited_for_us > 0) {
    section.paragraphs = {fmt::format("the longest wait is for rank {}: {} in all, {}", waits[0].rank,
                                      time_cell(waits[0].waited_for_us).text, workload.waits_basis)};
  } else if (!workload.waits_basis.empty()) {
    section.paragraphs = {(waits.empty() ? "unknown: " : "none, ") + workload.waits_basis};
  }
  return section;
}

Section exchanges_section(const Workload& workload) {
  Section section{
      .heading = fmt::format("Exchanging {} of {} in all", count_of(workload.gradient_tensors, "gradient"),
                             format_size(workload.gradient_bytes)),
      .table = {.header = {"", "calls", "time", "+- %", "wrong"}}};
  for (const Exchange& exchange : workload.exchanges) {
    const bool is_best = exchange.fusion_bytes && exchange.fusion_bytes == workload.best_fusion_bytes;
    const std::optional<double> error = exchange.standard_error_percent;
    section.table.rows.push_back(
        {{exchange_name(exchange), is_best ? Tone::good : Tone::plain},
         {std::to_string(exchange.calls)},
         time_cell(exchange.time_us),
         {error ? fmt::format("{:.1f}", *error) : "-"},
         {count_cell(exchange.wrong).text, exchange.wrong > 0U ? Tone::bad : Tone::plain}});
    if (!exchange.skipped.empty())
      section.paragraphs.push_back(
          fmt::format("not timed: {}, since {}", exchange_name(exchange), exchange.skipped));
  }
  if (workload.best_fusion_bytes) {
    section.paragraphs.push_back(
        fmt::format("best fusion size: {}, the smallest about as fast as any. Set {}",
                    format_size(*workload.best_fusion_bytes), workload.best_fusion_setting));
  }
  const auto is_noisy = [](const Exchange& exchange) { return exchange.standard_error_percent > 5; };
  if (std::ranges::any_of(workload.exchanges, is_noisy))
    section.paragraphs.emplace_back(
        "the times are too unsteady to rank close ones: give more iterations with -n");
  return section;
}

}  // namespace

std::vector<Section> workload_sections(const Workload& workload) {
  return {totals_section(workload), sizes_section(workload), waits_section(workload),
          exchanges_section(workload)};
}

std::string render_workload(const Workload& workload, Color color) {
  std::string text = "\n";
  for (const Section& section : workload_sections(workload)) text += render_text(section, color);
  text.pop_back();
  return text;
}

std::string describe_step(const Workload& workload) {
  const std::optional<double> traced = workload.traced_communication_us;
  const std::string in_trace = traced ? time_cell(traced).text + " in the trace, waiting included" : "";
  if (!workload.replayed_communication_us) return traced ? "communication takes " + in_trace : "";
  return fmt::format("communication takes {}{}", time_cell(workload.replayed_communication_us).text,
                     traced ? " here, and " + in_trace : "");
}

}  // namespace ncclbench::reporters
