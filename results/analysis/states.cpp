#include "results/analysis/states.hpp"

#include <fmt/format.h>

#include <map>

#include "results/analysis/symptoms.hpp"
#include "results/common/ranges.hpp"
#include "results/common/units.hpp"

namespace ncclbench::analysis {
namespace {

std::string place_of(const ProcessState& state) {
  if (state.collective.empty()) return fmt::format("in {}", name(state.phase));
  const std::uint64_t first_unfinished = state.finished_calls.value_or(state.sequence) + 1;
  const std::string calls =
      first_unfinished < state.sequence
          ? fmt::format("in one of calls {}-{}", first_unfinished, state.sequence)
          : fmt::format("{} call {}", state.in_library ? "in" : "after", state.sequence);
  return fmt::format("{}, {} of {}", calls, state.collective, format_size(state.bytes.value_or(0)));
}

}  // namespace

std::vector<const Process*> processes_with(const Report& report, Contact contact) {
  std::vector<const Process*> found;
  for (const Process& process : report.processes) {
    if (process.state && process.state->contact == contact) found.push_back(&process);
  }
  return found;
}

std::vector<int> ranks_with_stuck_gpu(const Report& report) {
  std::vector<int> stuck;
  std::size_t waiting = 0;
  std::size_t idle = 0;
  for (const Process& process : report.processes) {
    const std::size_t count = process.state ? process.state->streams.size() : 0;
    for (std::size_t i = 0; i < count; ++i) {
      const StreamState stream = process.state->streams[i];
      if (stream == StreamState::stuck)
        stuck.push_back(process.index * static_cast<int>(count) + static_cast<int>(i));
      waiting += stream == StreamState::waiting ? 1 : 0;
      // An idle rank that is still inside NCCL may be the one that the busy ones wait for.
      idle += stream == StreamState::idle && (!process.state->in_library || count > 1) ? 1 : 0;
    }
  }
  // Not every kernel ends on an abort, so a stream that stays busy only stands out against others that did
  // not.
  const bool stands_out = (waiting > 0 && stuck.size() <= waiting + idle) ||
                          (stuck.size() == 1 && idle + 1 == report.ranks.size());
  return stands_out ? stuck : std::vector<int>();
}

Stage stage_of(const Report& report) {
  if (report.is_from_logs()) {
    if (report.status == Status::ok) return did_work(report) ? Stage::finished : Stage::forecast;
    return lacks_cause(report) && !did_work(report) ? Stage::failed : Stage::ended_otherwise;
  }
  // An acceptance test finishes by leaving out what would not work.
  if (!report.ending)
    return report.results.empty() || report.is_from_accept() ? Stage::forecast : Stage::finished;
  if (report.ending == Ending::refused) return Stage::forecast;
  const bool all_alive = processes_with(report, Contact::frozen).empty() &&
                         processes_with(report, Contact::gone).empty() &&
                         ranks_with_stuck_gpu(report).empty();
  return all_alive && (report.ending == Ending::stall || report.ending == Ending::error)
             ? Stage::failed
             : Stage::ended_otherwise;
}

Severity severity_of_hazard(const Report& report) {
  const Stage stage = stage_of(report);
  return stage == Stage::failed     ? Severity::error
         : stage == Stage::forecast ? Severity::warning
                                    : Severity::info;
}

std::string describe_state(const ProcessState& state) {
  if (!state.error.empty()) return fmt::format("{} ({})", state.error, place_of(state));
  if (!state.signal.empty()) return fmt::format("{} {}", state.signal, place_of(state));
  return fmt::format("no progress for {:.0f} s {}", state.idle_s, place_of(state));
}

std::vector<Evidence> rank_states(const ReportIndex& report_index) {
  constexpr std::size_t most_lines = 4;
  std::map<std::string, std::vector<int>> ranks_at;
  for (const Process* process : processes_with(report_index.report, Contact::answered)) {
    std::vector<int>& ranks = ranks_at[place_of(*process->state)];
    ranks.insert(ranks.end(), report_index.ranks_of(*process).begin(), report_index.ranks_of(*process).end());
  }
  std::vector<Evidence> lines;
  for (const auto& [place, ranks] : ranks_at) {
    if (lines.size() == most_lines) break;
    lines.push_back({Grade::observed, fmt::format("{} {} {}", format_ranks(ranks),
                                                  ranks.size() == 1 ? "was" : "were", place)});
  }
  return lines;
}

}  // namespace ncclbench::analysis
