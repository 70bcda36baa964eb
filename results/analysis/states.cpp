#include "results/analysis/states.hpp"

#include <fmt/format.h>

#include <map>

#include "results/analysis/networks.hpp"
#include "results/analysis/symptoms.hpp"
#include "results/common/ranges.hpp"
#include "results/common/text.hpp"
#include "results/common/units.hpp"
#include "results/model/finding_ids.hpp"

namespace ncclbench::analysis {
namespace {

std::string place_of(const ProcessState& state) {
  if (state.collective.empty())
    return state.phase == Phase::measuring ? "between calls" : fmt::format("in {}", name(state.phase));
  const std::uint64_t first_unfinished = state.finished_calls.value_or(state.sequence) + 1;
  const std::string calls =
      first_unfinished < state.sequence
          ? fmt::format("in one of calls {}-{}", first_unfinished, state.sequence)
          : fmt::format("{} call {}", state.in_library ? "in" : "after", state.sequence);
  return fmt::format("{}, {} of {}", calls, state.collective, format_size(state.bytes.value_or(0)));
}

bool has_busy_gpu(const ProcessState& state) {
  return has(state.streams, StreamState::waiting) || has(state.streams, StreamState::stuck);
}

/// Of ranks at the same call, those still inside it are behind those that are past it.
std::uint64_t position_on_host(const ProcessState& state) {
  constexpr unsigned phase_shift = 56;
  return (static_cast<std::uint64_t>(state.phase) << phase_shift) + 2 * state.sequence +
         (state.in_library ? 0 : 1);
}

Stage stage_of_inspected_job(const Report& report) {
  if (report.job_state && report.job_state->movement == Movement::moving) return Stage::finished;
  const bool has_stuck_socket = std::ranges::any_of(report.processes, [](const Process& process) {
    return std::ranges::any_of(process.connections, is_stuck);
  });
  return has_stuck_socket ? Stage::failed : Stage::ended_otherwise;
}

}  // namespace

JobState job_state_of_run(const Report& report) {
  const std::string world = "world";
  bool on_gpus = false;
  std::uint64_t most_started = 0;
  for (const Process* process : processes_with(report, Contact::answered)) {
    const ProcessState& state = *process->state;
    on_gpus |= state.finished_calls && state.phase == Phase::measuring;
    if (has_busy_gpu(state)) most_started = std::max(most_started, state.sequence);
  }
  JobState job{.movement = Movement::still, .groups = {{.name = world}}};
  for (const Process& process : report.processes) {
    RankState& rank = job.ranks.emplace_back();
    if (!process.state) continue;
    const ProcessState& state = *process.state;
    if (state.contact == Contact::frozen) rank.contact = Contact::frozen;
    if (state.contact != Contact::answered) continue;
    // Calls that are queued on a GPU say nothing of who is behind, and neither do finished ones, since a rank
    // that gets no data finishes none. But a rank whose GPU has no work waits for nobody.
    if (!on_gpus) {
      rank.groups = {{world, position_on_host(state)}};
    } else if (has_busy_gpu(state)) {
      rank.groups = {{world, most_started + 1}};
    } else if (!state.streams.empty()) {
      rank.groups = {{world, std::min(state.sequence + (state.in_library ? 0 : 1), most_started + 1)}};
      rank.activity = Activity::host;
    }
  }
  return job;
}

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
  if (report.is_from_inspect()) return stage_of_inspected_job(report);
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
  const bool met_own_limit = std::ranges::any_of(report.events, [](const Event& event) {
    return event.kind == ids::run_write_failed || event.kind == ids::host_open_files;
  });
  return all_alive && !met_own_limit && (report.ending == Ending::stall || report.ending == Ending::error)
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
