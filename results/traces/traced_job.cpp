#include "results/traces/traced_job.hpp"

#include <fmt/format.h>

#include <numeric>
#include <set>
#include <utility>

#include "results/common/text.hpp"
#include "results/traces/stragglers.hpp"

namespace ncclbench::traces {
namespace {

template <class Number>
void add_to(std::optional<Number>& sum, const std::optional<Number>& more) {
  sum = sum && more ? std::optional(*sum + *more) : std::nullopt;
}

void append_trace(Trace& trace, const Trace& later) {
  require_event_limit(trace.calls.size() + later.calls.size());
  for (TracedCall call : later.calls) {
    call.kind = trace.kinds.number_of(later.kinds[call.kind]);
    trace.calls.push_back(call);
  }
  add_to(trace.steps, later.steps);
  add_to(trace.steps_us, later.steps_us);
  add_to(trace.communication_us, later.communication_us);
}

/// Takes one trace at a time, and keeps the calls of the lowest rank only.
class TraceCollector {
 public:
  explicit TraceCollector(const Heartbeat& heartbeat) : heartbeat_(heartbeat) {}

  void read_dir(const std::filesystem::path& dir) {
    std::vector<std::string> files;
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(dir, error)) {
      const std::string name = entry.path().filename();
      if (!name.starts_with('.') && (name.ends_with(".json") || name.ends_with(".gz")))
        files.push_back(entry.path());
    }
    if (error) throw InputError(fmt::format("{}: {}", dir.string(), error.message()));
    std::size_t others = 0;
    for (const std::string& file : sorted_unique(files)) {
      try {
        read_file(file);
      } catch (const readers::NoRunsError&) {
        ++others;
        job_.notes.push_back("passed over " + file + ", which is no trace");
      }
    }
    if (others == files.size())
      throw InputError(dir.string() + ": no .json or .json.gz file here is a trace");
  }

  void read_file(const std::string& file) {
    readers::TextSource text(file);
    try {
      add(file, read_trace(text, heartbeat_));
    } catch (const NoCallsError& error) {  // such as an idle rank's, or a killed one's
      if (first_lack_.empty()) first_lack_ = error.what();
      job_.notes.push_back("passed over " + split(error.what(), "\n").at(0));
    }
  }

  TracedJob finish() {
    if (job_.workload.files.empty()) throw InputError(first_lack_);
    job_.workload.world_size = job_.trace.world_size;
    waits_.record_waits(job_.workload);
    return std::move(job_);
  }

 private:
  void add(const std::string& file, Trace trace) {
    std::vector<std::string>& files = job_.workload.files;
    if (!files.empty() && (trace.format != job_.trace.format || trace.world_size != job_.trace.world_size))
      throw InputError(fmt::format("{} and {} are of different jobs: replay one at a time", files[0], file));
    if (trace.format != "list" &&
        !seen_.emplace(trace.rank, trace.calls[0].start_us, trace.calls.size()).second)
      return job_.notes.push_back("passed over " + file + ", which repeats another file");
    const bool is_first = files.empty();
    if (!trace.rank && files.size() == 1)
      job_.notes.emplace_back("the files name no ranks, so they are numbered in their order");
    const int rank = trace.rank.value_or(static_cast<int>(files.size()));
    files.push_back(file);
    for (const std::string& note : trace.notes) {
      if (!has(job_.notes, note)) job_.notes.push_back(note);
    }
    if (trace.format == "pytorch") waits_.add(rank, trace);

    if (is_first || rank < lowest_rank_) {
      job_.trace = std::move(trace);
      lowest_rank_ = rank;
    } else if (rank == lowest_rank_) {
      append_trace(job_.trace, trace);
    }
  }

  const Heartbeat& heartbeat_;
  TracedJob job_;
  int lowest_rank_ = 0;
  std::string first_lack_;
  StragglerAnalysis waits_;
  std::set<std::tuple<std::optional<int>, double, std::size_t>> seen_;
};

/// Renumbers the kinds: the collective with the most bytes first, and within it the size with the most.
void sort_kinds(Trace& trace) {
  std::vector<std::uint64_t> bytes(trace.kinds.size());
  std::map<std::string, std::uint64_t> by_collective;
  for (const TracedCall& call : trace.calls)
    bytes[call.kind] += trace.kinds[call.kind].input.value_or(Tensor{}).bytes;
  for (std::size_t kind = 0; kind < bytes.size(); ++kind)
    by_collective[trace.kinds[kind].collective] += bytes[kind];
  std::vector<std::size_t> order(bytes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t kind) {
    const std::string& collective = trace.kinds[kind].collective;
    return std::tuple(by_collective[collective], std::string_view(collective), bytes[kind]);
  });

  const CallKinds unsorted = std::exchange(trace.kinds, {});
  std::vector<std::uint32_t> numbers(order.size());
  for (const std::size_t kind : order) numbers[kind] = trace.kinds.number_of(unsorted[kind]);
  for (TracedCall& call : trace.calls) call.kind = numbers[call.kind];
}

void count_calls(Workload& workload, const Trace& trace) {
  struct Times {
    std::uint64_t calls = 0;
    std::uint64_t timed = 0;
    double sum_us = 0;
  };
  std::vector<Times> by_kind(trace.kinds.size());
  for (const TracedCall& call : trace.calls) {
    Times& times = by_kind[call.kind];
    ++times.calls;
    if (std::isnan(call.duration_us) || trace.times_are_issuing) continue;
    ++times.timed;
    times.sum_us += call.duration_us;
  }
  for (std::size_t number = 0; number < by_kind.size(); ++number) {
    const CallKind& kind = trace.kinds[number];
    const Times& times = by_kind[number];
    CallSize& size = workload.sizes.emplace_back(
        CallSize{.collective = kind.collective,
                 .group_size = kind.layout.size > 0 ? kind.layout.size : trace.world_size,
                 .calls = times.calls});
    if (kind.input)
      std::tie(size.datatype, size.input_bytes) = std::pair(name(kind.input->datatype), kind.input->bytes);
    if (times.timed > 0) size.traced_us = times.sum_us / static_cast<double>(times.timed);
    workload.collectives[kind.collective].calls += times.calls;
    workload.collectives[kind.collective].input_bytes += times.calls * size.input_bytes.value_or(0);
  }
}

void describe_trace(Workload& workload, const Trace& trace) {
  workload.format = trace.format;
  workload.rank = trace.rank;
  workload.steps = trace.steps;
  if (trace.steps_us) workload.traced_step_us = *trace.steps_us / trace.steps.value_or(1);
  if (trace.communication_us)
    workload.traced_communication_us = *trace.communication_us / trace.steps.value_or(1);
  if (!trace.waits.empty()) {
    workload.waits = trace.waits;
    workload.waits_basis = trace.waits_basis;
  }
  count_calls(workload, trace);
}

TracedJob summarized(TracedJob job) {
  sort_kinds(job.trace);
  describe_trace(job.workload, job.trace);
  if (!job.trace.steps) job.notes.emplace_back("the trace marks no steps, so all of it counts as one");
  if (job.trace.times_are_issuing)
    job.notes.emplace_back(
        "the trace has no NCCL kernels, and so no time of its own: record ProfilerActivity.CUDA too");
  return job;
}

}  // namespace

TracedJob read_traced_job(const std::vector<std::string>& paths, const Heartbeat& heartbeat) {
  TraceCollector collector(heartbeat);
  for (const std::string& path : paths) {
    std::error_code ignored;
    std::filesystem::is_directory(path, ignored) ? collector.read_dir(path) : collector.read_file(path);
  }
  return summarized(collector.finish());
}

TracedJob traced_job_of(Trace trace) { return summarized({.trace = std::move(trace)}); }

}  // namespace ncclbench::traces
