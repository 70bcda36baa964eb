#include "harness/measure/measure.hpp"

#include <fmt/format.h>

#include <numeric>

#include "harness/backend/cuda.hpp"
#include "harness/control/exchange_json.hpp"
#include "harness/measure/sampling.hpp"
#include "harness/measure/verify.hpp"
#include "harness/probe/cpu.hpp"
#include "results/model/report_json.hpp"
#include "results/support/statistics.hpp"

namespace ncclbench {

/// The readings of some ranks, in seconds a call.
struct Tally {
  std::vector<double> samples;     // combined over the ranks by `Method::average`
  std::vector<double> iterations;  // of the slowest rank
  std::vector<double> rank_sums;   // each rank's samples, added up
  std::vector<double> issuing_sums;
};

NCCLBENCH_DEFINE_JSON(Tally, samples, iterations, rank_sums, issuing_sums);

namespace {

constexpr std::size_t most_samples_kept = 32;

template <class Value>
void append(std::vector<Value>& to, const std::vector<Value>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

/// For the mean this only adds: each reading has been divided by the number of lanes.
double combine(Average average, double first, double next) {
  switch (average) {
    case Average::mean: return first + next;
    case Average::min: return std::min(first, next);
    case Average::max: return std::max(first, next);
    default: return first;
  }
}

double combine_ranks(Average average, const std::vector<double>& times) {
  if (average == Average::mean) return mean(times);
  return std::accumulate(times.begin(), times.end(), times.front(),
                         [&](double first, double next) { return combine(average, first, next); });
}

void add_ranks(Tally& tally, const Tally& later, Average average) {
  for (std::size_t i = 0; i < tally.samples.size(); ++i) {
    tally.samples[i] = combine(average, tally.samples[i], later.samples.at(i));
  }
  for (std::size_t i = 0; i < tally.iterations.size(); ++i) {
    tally.iterations[i] = std::max(tally.iterations[i], later.iterations.at(i));
  }
  append(tally.rank_sums, later.rank_sums);
  append(tally.issuing_sums, later.issuing_sums);
}

void add_round(Tally& tally, const Tally& round) {
  append(tally.samples, round.samples);
  append(tally.iterations, round.iterations);
  tally.rank_sums.resize(round.rank_sums.size());
  tally.issuing_sums.resize(round.rank_sums.size());
  for (std::size_t rank = 0; rank < round.rank_sums.size(); ++rank) {
    tally.rank_sums[rank] += round.rank_sums[rank];
    tally.issuing_sums[rank] += round.issuing_sums[rank];
  }
}

Tally time_round(Group& group, const Operation& operation, const Method& method, const Round& round) {
  std::vector<Tally> by_lane(group.lanes().size());
  const ThreadTimes before = thread_times();
  group.on_each_lane([&](Lane& lane, std::size_t index) {
    Readings readings = Stopwatch(group, lane, operation, method).time(round);
    const double sum = std::accumulate(readings.samples.begin(), readings.samples.end(), 0.0);
    const double share =
        *method.average == Average::mean ? static_cast<double>(lane.members.size()) / group.size() : 1;
    for (double& sample : readings.samples) sample *= share;
    by_lane[index] = {std::move(readings.samples), std::move(readings.iterations),
                      std::vector(lane.members.size(), sum),
                      std::vector(lane.members.size(), readings.issuing)};
  });
  group.progress.add_timed(thread_times() - before);

  const auto merge = [&](Tally& tally, const Tally& later) { add_ranks(tally, later, *method.average); };
  for (std::size_t index = 1; index < by_lane.size(); ++index) merge(by_lane[0], by_lane[index]);
  return all_reduce(group.team, std::move(by_lane[0]), merge);
}

std::vector<double> in_microseconds(std::vector<double> seconds, double divisor = 1) {
  for (double& value : seconds) value *= 1e6 / divisor;
  return seconds;
}

void describe_spread(Row& row, const Tally& tally, const Method& method) {
  const bool each = method.time_each_iteration;
  const std::vector<double> all = in_microseconds(each ? tally.iterations : tally.samples);
  row.sample_count = all.size();
  const std::size_t kept = each ? all.size() : std::min(all.size(), most_samples_kept);
  for (std::size_t i = 0; i < kept; ++i) row.samples_us.push_back(all[i * all.size() / kept]);

  std::vector<double> sorted(all.begin() + method.skipped_iterations, all.end());
  std::sort(sorted.begin(), sorted.end());
  row.percentiles = {sorted.front(),         percentile(sorted, 50), percentile(sorted, 90),
                     percentile(sorted, 95), percentile(sorted, 99), sorted.back()};
  if (sorted.size() > 1) row.standard_error_percent = 100 * relative_error(sorted);
}

/// Returns the calls made, timed or not.
std::uint64_t time_call(Row& row, Group& group, const Operation& operation, const Method& method) {
  std::uint64_t made = 0;
  const auto run = [&](const Round& round, const Method& how) {
    const auto timed = std::uint64_t{1} * static_cast<unsigned>(round.samples) *
                       static_cast<unsigned>(round.iterations) * static_cast<unsigned>(how.aggregate) *
                       static_cast<unsigned>(std::max(how.graph_launches, 1));
    made += timed + static_cast<std::uint64_t>(round.lead_in) * static_cast<unsigned>(how.aggregate);
    row.calls = row.calls.value_or(0) + timed;
    return time_round(group, operation, how, round);
  };

  const Method single{
      .timing = method.timing, .average = method.average, .misalignment = method.misalignment};
  const auto slowest = [](const Tally& one_call) {
    return Seconds(*std::ranges::max_element(one_call.rank_sums));
  };
  Tally tally = run({.lead_in = method.warmups, .may_connect = true}, single);
  Seconds pilot = slowest(tally);
  if (!method.iterations && pilot >= slow_call) {  // one slow call may be a hiccup
    row.calls.reset();
    tally = run({}, single);
    pilot = slowest(tally);
  }
  if (method.iterations || pilot < slow_call) {
    tally = {};
    row.calls.reset();
    while (std::optional<Round> round = next_round(method, pilot, tally.samples)) {
      round->checkpoint_interval = checkpoint_interval(method, pilot, *round);
      if (group.runs_on_gpu_streams()) group.progress.allow(2 * unobserved_time(method, pilot, *round));
      add_round(tally, run(*round, method));
    }
  }

  const auto samples = static_cast<double>(tally.samples.size());
  row.rank_times_us = in_microseconds(tally.rank_sums, samples);
  row.time_us = combine_ranks(*method.average, row.rank_times_us);
  row.cpu_time_us = combine_ranks(*method.average, in_microseconds(tally.issuing_sums, samples));
  row.algbw_GBps =
      algorithm_bytes(operation.collective, row.bytes, group.size()) / std::max(*row.time_us, 1e-3) / 1e3;
  row.busbw_GBps = *row.algbw_GBps * bus_factor(operation.collective, group.size());
  describe_spread(row, tally, method);
  return made;
}

/// Returns the calls made.
std::uint64_t check_call(Row& row, Group& group, const Operation& operation, const Method& method) {
  if (!can_verify(group, operation)) return 0;
  int made = 0;
  for (; made < method.checks && row.wrong_ranks.empty(); ++made) {
    row.wrong_ranks = concatenate(group.team, verify(group, operation, method));
    row.wrong = count_wrong(row.wrong_ranks);
  }
  return static_cast<std::uint64_t>(made);
}

void count_payload(Group& group, const Call& call, std::uint64_t calls) {
  const double own_ranks = 1.0 * group.size() / static_cast<double>(group.team.processes().size());
  const std::uint64_t bytes = shape_of(call.collective, call.datatype, call.bytes, group.size()).bytes;
  const double each = bus_bytes(call.collective, bytes, group.size());
  group.progress.payload_bytes += static_cast<std::uint64_t>(each * own_ranks * static_cast<double>(calls));
}

}  // namespace

void warm_up(Group& group, const Call& call, const Method& method) {
  const Operation operation = operation_of(call, group.size());
  if (method.warmups == 0 || !group.lack_for(operation).empty()) return;
  group.progress.begin_row(call.collective,
                           shape_of(call.collective, call.datatype, call.bytes, group.size()).bytes);
  group.on_each_lane([&](Lane& lane, std::size_t /*index*/) {
    Stopwatch(group, lane, operation, {.timing = method.timing, .misalignment = method.misalignment})
        .warm_up(method.warmups, true);
  });
  count_payload(group, call, static_cast<std::uint64_t>(method.warmups));
}

Row measure(Group& group, const Call& call, Method method) {
  method.average = average_for(method, call.collective);
  const Dataflow& flow = dataflow_of(call.collective);
  const Shape shape = shape_of(call.collective, call.datatype, call.bytes, group.size());
  const Operation operation = operation_of(call, group.size());
  Row row{.collective = std::string(name(call.collective)),
          .datatype = std::string(name(call.datatype)),
          .op = std::string(flow.reduces() ? name(call.op) : ""),
          .bytes = shape.bytes,
          .count = shape.count,
          .in_place = call.in_place,
          .group = group.id,
          .root = flow.has_root() ? std::optional(call.root) : std::nullopt,
          .cycle = call.cycle,
          .skipped = group.lack_for(operation)};
  if (!row.skipped.empty()) return row;

  const ProfilerRange range(fmt::format("{} of {} {}, {}", row.collective, format_size(row.bytes),
                                        row.datatype, call.in_place ? "in place" : "out of place"));
  group.progress.begin_row(call.collective, shape.bytes);
  std::uint64_t calls = time_call(row, group, operation, method);
  calls += check_call(row, group, operation, method);
  count_payload(group, call, calls);
  return row;
}

}  // namespace ncclbench
