#include "harness/measure/stopwatch.hpp"

#include <algorithm>

namespace ncclbench {
namespace {

std::uint64_t larger_buffer(const Operation& operation, int ranks) {
  const Dataflow& flow = dataflow_of(operation.collective);
  const bool per_rank = flow.input_has_block_per_rank || flow.output_has_block_per_rank();
  return operation.count * size_of(operation.datatype) * static_cast<std::uint64_t>(per_rank ? ranks : 1);
}

}  // namespace

Stopwatch::Stopwatch(Group& group, Lane& lane, const Operation& operation, const Method& method)
    : lane_(lane),
      communicator_(*lane.communicator),
      operation_(operation),
      method_(method),
      operands_(lane.operands(operation, method.misalignment)),
      stride_(larger_buffer(operation, group.size())),
      last_shift_(group.capacity() - stride_),
      counter_(group, lane) {}

Readings Stopwatch::time(const Round& round) {
  Readings readings;
  readings.samples.reserve(static_cast<std::size_t>(round.samples));
  readings.starts.reserve(readings.samples.capacity());
  if (method_.time_each_iteration) {
    for (Member& member : lane_.members)
      member.device->reserve_marks(static_cast<std::size_t>(round.iterations) + 1);
  }

  warm_up(round.lead_in, round.may_connect);
  if (method_.graph_launches > 0) record_graph(round.iterations);
  for (int sample = 0; sample < round.samples; ++sample) time_sample(round, readings);
  if (method_.graph_launches > 0) on_devices(&Device::discard_graph);
  return readings;
}

void Stopwatch::warm_up(int iterations, bool may_connect) {
  if (may_connect) counter_.start_connecting();
  issue(iterations, false, 1);
  counter_.wait();
}

void Stopwatch::call_once() {
  method_.aggregate = 1;
  if (method_.graph_launches == 0) return warm_up(1, false);
  record_graph(1);
  launch_graph(1, 1, 0);
  counter_.wait();
  on_devices(&Device::discard_graph);
}

void Stopwatch::barrier() {
  communicator_.start_barrier(operation_);
  counter_.wait();
}

void Stopwatch::time_sample(const Round& round, Readings& readings) {
  const int launches = method_.graph_launches;
  if (round.may_connect) counter_.start_connecting();
  barrier();
  if (round.may_connect) counter_.start_connecting();

  const auto start = Clock::now();
  if (launches == 0) issue(round.iterations, method_.time_each_iteration, round.checkpoint_interval);
  if (launches > 0) launch_graph(round.iterations, launches, round.checkpoint_interval);
  const auto issued = Clock::now();
  counter_.wait();
  // On the host the calls were complete, and one more look at the clock would cost a small message 5%.
  const auto end = counter_.on_gpu() ? Clock::now() : issued;

  const double calls = 1.0 * round.iterations * method_.aggregate * std::max(launches, 1);
  readings.samples.push_back(Seconds(end - start).count() / calls);
  readings.starts.push_back(start);
  readings.issuing += Seconds(issued - start).count() / calls;
  if (method_.time_each_iteration) read_marks(round.iterations, readings);
}

void Stopwatch::issue(int iterations, bool marked, int checkpoint_interval) {
  const auto mark = [&](int index) {
    for (Member& member : lane_.members) member.device->mark(static_cast<std::size_t>(index));
  };
  const bool blocks = method_.timing == Timing::blocking || method_.timing == Timing::blocking_barrier;
  const bool checkpoints = checkpoint_interval > 0 && counter_.on_gpu() && !blocks;
  shift_ = 0;
  for (int iteration = 1; iteration <= iterations; ++iteration) {
    if (marked) mark(iteration - 1);
    counter_.count(1);
    start_iteration();
    if (checkpoints && iteration % checkpoint_interval == 0 && iteration < iterations)
      counter_.add_checkpoint();
    if (blocks) counter_.wait();
    if (method_.timing == Timing::blocking_barrier) barrier();
  }
  if (marked) mark(iterations);
}

// As in nccl-tests, each call of a batch moves on through the buffers, so that caches do not flatter it.
void Stopwatch::start_iteration() {
  const int aggregate = method_.aggregate;
  if (aggregate > 1) communicator_.begin_aggregate();
  for (int call = 0; call < aggregate; ++call) {
    communicator_.start(operation_, operands_, shift_);
    shift_ = shift_ + stride_ > last_shift_ ? 0 : shift_ + stride_;
  }
  if (aggregate > 1) communicator_.end_aggregate();
}

void Stopwatch::record_graph(int iterations) {
  on_devices(&Device::begin_graph);
  shift_ = 0;
  for (int iteration = 0; iteration < iterations; ++iteration) {
    start_iteration();
    counter_.step();
  }
  on_devices(&Device::end_graph);
  on_devices(&Device::prepare_graph);
}

void Stopwatch::launch_graph(int iterations, int launches, int checkpoint_interval) {
  for (int launch = 1; launch <= launches; ++launch) {
    counter_.count(static_cast<std::uint64_t>(iterations));
    on_devices(&Device::launch_graph);
    if (checkpoint_interval > 0 && launch % checkpoint_interval == 0 && launch < launches)
      counter_.add_checkpoint();
  }
}

void Stopwatch::read_marks(int iterations, Readings& readings) {
  for (std::size_t i = 0; i < static_cast<std::size_t>(iterations); ++i) {
    Seconds slowest{0};
    for (Member& member : lane_.members) slowest = std::max(slowest, member.device->time_between(i, i + 1));
    readings.iterations.push_back(slowest.count() / method_.aggregate);
  }
}

void Stopwatch::on_devices(void (Device::*action)()) {
  for (Member& member : lane_.members) (*member.device.*action)();
}

}  // namespace ncclbench
