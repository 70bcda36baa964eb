#include "harness/measure/sequence.hpp"

#include "harness/backend/cuda.hpp"
#include "harness/control/exchange_json.hpp"
#include "harness/measure/sampling.hpp"
#include "results/support/statistics.hpp"

namespace ncclbench {
namespace {

Communicator& communicator_of(const Move& move) { return *move.group->lanes()[0].communicator; }

/// Each group has a queue of its own, and MPI knows none of them.
bool must_wait_between(const Move& move, const Move& next) {
  return move.group != next.group || (!move.call && next.call && !next.group->queues_calls());
}

void make_moves(Progress& progress, std::span<const Move> moves, bool one_by_one) {
  std::uint64_t calls = progress.calls.load(std::memory_order_relaxed);
  for (const Move& move : moves) {
    if (!move.call) {
      move.group->lanes()[0].members[0].device->copy(move.operands.output, move.operands.input, move.bytes);
    } else {
      progress.calls.store(++calls, std::memory_order_relaxed);
      // In the first pass NCCL may connect inside any call.
      if (one_by_one) ++progress.connecting_threads;
      if (!move.sits_out) communicator_of(move).start(*move.call, {&move.operands, 1}, 0);
      if (one_by_one) {
        progress.step();
        --progress.connecting_threads;
      }
    }
    if (!one_by_one && &move != &moves.back() && !must_wait_between(move, *std::next(&move))) continue;
    communicator_of(move).wait();
    progress.finish_calls(calls);
  }
}

void count_payload(Progress& progress, std::span<const Move> moves, int times) {
  double bytes = 0;
  for (const Move& move : moves) {
    if (move.call && !move.sits_out)
      bytes += bus_bytes(move.call->collective, move.bytes, move.group->size());
  }
  progress.payload_bytes += static_cast<std::uint64_t>(bytes * times);
}

/// The seconds of each sample on the slowest rank.
std::vector<double> sample_sequence(Group& world, std::span<const Move> moves, int samples, bool one_by_one) {
  std::vector<double> times(static_cast<std::size_t>(samples));
  const ThreadTimes before = thread_times();
  world.on_each_lane([&](Lane& lane, std::size_t /*index*/) {
    for (double& time : times) {
      lane.communicator->start_barrier({Collective::all_reduce, Datatype::float32, Op::sum});
      lane.communicator->wait();
      const auto start = Clock::now();
      make_moves(world.progress, moves, one_by_one);
      time = Seconds(Clock::now() - start).count();
    }
  });
  world.progress.add_timed(thread_times() - before);
  count_payload(world.progress, moves, samples);
  return all_reduce(world.team, std::move(times),
                    [](std::vector<double>& slowest, const std::vector<double>& next) {
                      for (std::size_t i = 0; i < slowest.size(); ++i)
                        slowest[i] = std::max(slowest[i], next.at(i));
                    });
}

/// A hang is put down to the largest call.
void announce(Progress& progress, std::span<const Move> moves) {
  const Move& largest = *std::ranges::max_element(
      moves, {}, [](const Move& move) { return std::pair(move.call.has_value(), move.bytes); });
  progress.begin_row(largest.call->collective, largest.bytes);
}

}  // namespace

void play_sequence(Group& world, std::span<const Move> moves) { sample_sequence(world, moves, 1, false); }

SequenceTime time_sequence(Group& world, std::span<const Move> moves, std::optional<int> iterations) {
  const ProfilerRange range(fmt::format("sequence of {} moves", moves.size()));
  announce(world.progress, moves);
  // One by one, so that the watchdog sees progress while it is not known how long the whole takes.
  const Seconds pilot(sample_sequence(world, moves, 1, true).front());
  if (world.queues_calls()) world.progress.allow(2 * pilot);

  std::vector<double> samples;
  const Method method{.timing = Timing::isolated, .iterations = iterations};
  while (const std::optional<Round> round = next_round(method, pilot, samples)) {
    const std::vector<double> more = sample_sequence(world, moves, round->lead_in + round->samples, false);
    samples.insert(samples.end(), more.begin() + round->lead_in, more.end());
  }
  return {Seconds(mean(samples)),
          samples.size() > 1 ? std::optional(100 * relative_error(samples)) : std::nullopt};
}

}  // namespace ncclbench
