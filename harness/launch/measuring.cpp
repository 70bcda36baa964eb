#include "harness/launch/measuring.hpp"

#include "harness/control/exchange_json.hpp"
#include "harness/measure/measure.hpp"
#include "results/model/report_json.hpp"
#include "results/support/files.hpp"

namespace ncclbench {
namespace {

constexpr std::size_t most_rows = 100'000;

void make_trace_folder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw InputError(fmt::format("--trace: cannot make {}: {}", folder.string(), error.message()));
}

}  // namespace

Measuring::Measuring(Job& job, std::string trace_folder)
    : job_(job), facts_(job.record().copy()), trace_folder_(std::move(trace_folder)) {
  job.agree([&] {
    if (trace_folder_.empty()) return;
    make_trace_folder(trace_folder_);
    const int first_rank = self().index * job.backend().request.ranks_per_process();
    require_writable(std::filesystem::path(trace_folder_) / trace_file_name(facts_, first_rank));
  });
}

std::uint64_t Measuring::room() const {
  const std::uint64_t free = job_.backend().free_memory();
  // NCCL takes much of its memory late, at the first use.
  if (!self().gpus.empty()) return (free - std::min(free / 2, 2 * GiB)) / 2;
  const auto ranks = static_cast<std::uint64_t>(job_.placement().sharing_machine) *
                     static_cast<std::uint64_t>(job_.backend().request.ranks_per_process());
  return free / ranks / 4;  // two buffers, and as much again for MPI's own copies
}

Group& Measuring::connect(const std::function<int(const Process&)>& id_of, NcclOptions options) {
  const int id = id_of(self());
  std::vector<int> members;
  int oldest_gpu = std::numeric_limits<int>::max();
  for (const Process& process : facts_.processes) {
    if (id_of(process) == id) members.push_back(process.index);
    for (const Gpu& gpu : process.gpus) oldest_gpu = std::min(oldest_gpu, gpu.compute_capability.value_or(0));
  }
  Group& group = job_.add_group(std::move(members), id);
  group.progress.enter(Phase::communicator_init);
  job_.allow_for_start_up();
  options.compute_capability = oldest_gpu;
  group.connect(std::move(options));
  return group;
}

void Measuring::begin() {
  if (job_.everyone().leads()) job_.record().save_progress();
  job_.observer().watch_cpus(self().cpus);
}

std::vector<Row> Measuring::measure(Group& group, const Call& call, const Method& method) {
  std::vector<Row> rows{ncclbench::measure(group, call, method)};
  // The exchange also keeps the groups in step, so that they compete as in a job.
  if (group.team.processes().size() < job_.everyone().processes().size())
    rows = concatenate(job_.everyone(), group.team.leads() ? std::move(rows) : std::vector<Row>());
  keep(rows);
  const bool all_timed = std::ranges::all_of(rows, [](const Row& row) { return row.time_us.has_value(); });
  if (!trace_folder_.empty() && all_timed && !call.in_place && call.cycle == 0)
    to_trace_.push_back({&group, call, Microseconds(*rows.front().time_us)});
  return rows;
}

void Measuring::keep(const std::vector<Row>& rows) {
  job_.record().update([&](Report& report) {
    std::vector<Row>& kept = report.results;
    kept.insert(kept.end(), rows.begin(), rows.end());
    // Only an endless run gets here. It keeps its latest cycles, and every row with a wrong value.
    if (kept.size() <= most_rows || kept.back().cycle == 0) return;
    const int oldest = std::max(kept[kept.size() / 2].cycle, 1);
    const auto dropped =
        std::erase_if(kept, [&](const Row& row) { return row.cycle < oldest && row.wrong.value_or(0) == 0; });
    if (dropped > 0) report.notes.push_back(fmt::format("the rows before cycle {} were dropped", oldest));
  });
  if (job_.everyone().leads()) job_.record().save_progress();
}

void Measuring::note(const std::string& text) {
  job_.record().update([&](Report& report) { report.notes.push_back(text); });
}

void Measuring::finish() {
  job_.gather_observations();
  if (!trace_folder_.empty()) write_traces();
}

void Measuring::write_traces() {
  std::vector<int> on_this_host;
  for (const Process& process : facts_.processes) {
    if (process.host == self().host) on_this_host.push_back(process.index);
  }
  std::vector<std::string> failures;
  for (const RankTrace& trace : trace_calls(job_.everyone(), on_this_host, to_trace_)) {
    try {
      write_file(std::filesystem::path(trace_folder_) / trace_file_name(facts_, trace.rank),
                 render_profiler_trace(facts_, trace));
    } catch (const InputError& error) {
      failures.push_back(fmt::format("{}: {}", self().host, error.what()));  // the report is still good
    }
  }
  failures = concatenate(job_.everyone(), std::move(failures));
  note(failures.empty()
           ? fmt::format("each rank's trace is in {} on its own host", trace_folder_)
           : fmt::format("{} of the traces could not be written; {}", failures.size(), failures[0]));
}

}  // namespace ncclbench
