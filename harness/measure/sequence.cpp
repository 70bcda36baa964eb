#include "harness/measure/sequence.hpp"

#include <fmt/format.h>

#include "harness/backend/cuda.hpp"
#include "harness/bootstrap/collectives_json.hpp"
#include "harness/measure/sampling.hpp"
#include "results/common/statistics.hpp"

namespace ncclbench::measure {
namespace {

backend::Communicator& communicator_of(const ReplayOp& op) { return *op.group->threads()[0].communicator; }

/// Each group has a queue of its own, and MPI knows none of them.
bool must_wait_between(const ReplayOp& op, const ReplayOp& next) {
  return op.group != next.group || (!op.call && next.call && !next.group->queues_calls());
}

void run_ops(monitor::Progress& progress, std::span<const ReplayOp> ops, bool one_by_one) {
  std::uint64_t calls = progress.calls.load(std::memory_order_relaxed);
  for (const ReplayOp& op : ops) {
    if (!op.call) {
      op.group->threads()[0].local_ranks[0].device->copy(op.operands.output, op.operands.input, op.bytes);
    } else {
      progress.calls.store(++calls, std::memory_order_relaxed);
      // In the first pass NCCL may connect inside any call.
      if (one_by_one) ++progress.connecting_threads;
      if (!op.inactive) communicator_of(op).start(*op.call, {&op.operands, 1}, 0);
      if (one_by_one) {
        progress.step();
        --progress.connecting_threads;
      }
    }
    if (!one_by_one && &op != &ops.back() && !must_wait_between(op, *std::next(&op))) continue;
    communicator_of(op).wait();
    progress.finish_calls(calls);
  }
}

void count_payload(monitor::Progress& progress, std::span<const ReplayOp> ops, int times) {
  double bytes = 0;
  for (const ReplayOp& op : ops) {
    if (op.call && !op.inactive) bytes += bus_bytes(op.call->collective, op.bytes, op.group->size());
  }
  progress.payload_bytes += static_cast<std::uint64_t>(bytes * times);
}

/// The seconds of each sample on the slowest rank.
std::vector<double> sample_sequence(CommGroup& world, std::span<const ReplayOp> ops, int samples,
                                    bool one_by_one) {
  std::vector<double> times(static_cast<std::size_t>(samples));
  const monitor::ThreadTimes before = monitor::thread_times();
  world.on_each_thread([&](ThreadContext& thread, std::size_t /*index*/) {
    for (double& time : times) {
      thread.communicator->start_barrier({Collective::all_reduce, Datatype::float32, Op::sum});
      thread.communicator->wait();
      const auto start = Clock::now();
      run_ops(world.progress, ops, one_by_one);
      time = Seconds(Clock::now() - start).count();
    }
  });
  world.progress.add_timed(monitor::thread_times() - before);
  count_payload(world.progress, ops, samples);
  return all_reduce(world.bootstrap_group, std::move(times),
                    [](std::vector<double>& slowest, const std::vector<double>& next) {
                      for (std::size_t i = 0; i < slowest.size(); ++i)
                        slowest[i] = std::max(slowest[i], next.at(i));
                    });
}

/// A hang is attributed to the largest call.
void announce(monitor::Progress& progress, std::span<const ReplayOp> ops) {
  const ReplayOp& largest = *std::ranges::max_element(
      ops, {}, [](const ReplayOp& op) { return std::pair(op.call.has_value(), op.bytes); });
  progress.begin_row(largest.call->collective, largest.bytes);
}

}  // namespace

void run_sequence(CommGroup& world, std::span<const ReplayOp> ops) { sample_sequence(world, ops, 1, false); }

SequenceTime time_sequence(CommGroup& world, std::span<const ReplayOp> ops, std::optional<int> iterations) {
  const backend::ProfilerRange range(fmt::format("sequence of {} operations", ops.size()));
  announce(world.progress, ops);
  // One by one, so that the watchdog sees progress while it is not known how long the whole takes.
  const Seconds pilot(sample_sequence(world, ops, 1, true).front());
  if (world.queues_calls()) world.progress.allow(2 * pilot);

  std::vector<double> samples;
  const TimingOptions method{.timing = Timing::isolated, .iterations = iterations};
  while (const std::optional<Batch> batch = next_batch(method, pilot, samples)) {
    const std::vector<double> more = sample_sequence(world, ops, batch->warmup_iters + batch->samples, false);
    samples.insert(samples.end(), more.begin() + batch->warmup_iters, more.end());
  }
  return {Seconds(mean(samples)),
          samples.size() > 1 ? std::optional(100 * relative_error(samples)) : std::nullopt};
}

}  // namespace ncclbench::measure
