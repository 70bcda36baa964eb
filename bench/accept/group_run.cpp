#include "bench/accept/group_run.hpp"

#include "bench/accept/worker_process.hpp"
#include "harness/bootstrap/collectives_json.hpp"
#include "harness/measure/measure.hpp"

namespace ncclbench::accept {
namespace {

class RunInProcess final : public GroupRun {
 public:
  RunInProcess(runtime::Context& context, const GroupRequest& order)
      : context_(context),
        group_(context.add_group(order.processes, 0)),
        is_pair_(order.over_network),
        is_load_(order.is_load),
        first_sender_(order.first_sender) {
    group_.progress.enter(Phase::communicator_init);
    group_.connect();
    group_.allocate(order.bytes, 0, backend::Registration::none);
  }

  GroupOutcome measure() override {
    GroupOutcome outcome{.rows = is_load_
                                     ? measure_under_load(group_, backend::BackendKind::mpi, first_sender_)
                                     : measure_latency_and_bandwidth(group_, backend::BackendKind::mpi,
                                                                     is_pair_, first_sender_)};
    context_.groups().close(group_);
    return outcome;
  }

 private:
  runtime::Context& context_;
  measure::CommGroup& group_;
  bool is_pair_;
  bool is_load_;
  int first_sender_;
};

}  // namespace

std::unique_ptr<GroupRun> start_group(runtime::Context& context, const GroupRequest& order) {
  if (context.backend().choice.backend_kind == backend::BackendKind::nccl)
    return start_in_child(context, order);
  return std::make_unique<RunInProcess>(context, order);
}

Collective pair_collective(backend::BackendKind backend_kind) {
  return backend_kind == backend::BackendKind::mpi ? Collective::broadcast : Collective::all_reduce;
}

std::vector<Row> measure_latency_and_bandwidth(measure::CommGroup& group, backend::BackendKind backend_kind,
                                               bool is_pair, int first_sender) {
  measure::TimingOptions method{.timing = measure::usual_timing(backend_kind)};
  std::vector<Row> rows{measure::measure(group, {.bytes = 8}, method)};
  if (is_pair && pair_collective(backend_kind) == Collective::broadcast) {
    for (const int root : {first_sender, 1 - first_sender}) {
      rows.push_back(measure::measure(
          group, {.collective = Collective::broadcast, .bytes = group.capacity(), .root = root}, method));
    }
    if (rows[1].busbw_GBps < rows[2].busbw_GBps) std::swap(rows[1], rows[2]);
    return rows;
  }
  // A mean of queued calls would hide one that stalls.
  method.time_each_iteration = method.timing == measure::Timing::pipelined;
  // The last group's rows become the report's, whose sustained bandwidth takes three sizes.
  for (int halvings = is_pair ? 0 : 2; halvings >= 0; --halvings)
    rows.push_back(
        measure::measure(group, {.bytes = std::max<std::uint64_t>(group.capacity() >> halvings, 8)}, method));
  return rows;
}

std::vector<Row> measure_under_load(measure::CommGroup& group, backend::BackendKind backend_kind,
                                    int sender) {
  constexpr Seconds window{1.2};
  constexpr double batch_us = 3e5;
  const measure::TestCase call{
      .collective = pair_collective(backend_kind), .bytes = group.capacity(), .root = sender};
  const auto start = Clock::now();
  std::vector<Row> rows{measure::measure(group, call, {.iterations = 1, .warmups = 0})};
  if (!rows[0].skipped.empty()) return rows;
  while (true) {
    // The first rank decides for both. No calls means that the time is over.
    const bool is_over = rows.size() > 1 && Clock::now() - start >= window;
    const double fitting = std::clamp(batch_us / std::max(rows.back().time_us.value_or(0), 1.0), 4.0, 1e4);
    const int calls = bootstrap::broadcast(group.bootstrap_group, is_over ? 0 : static_cast<int>(fitting));
    if (calls == 0) break;
    rows.push_back(measure::measure(
        group, call, {.iterations = calls, .warmups = 0, .checks = 0, .average = measure::Average::max}));
  }
  if (rows.size() > 2) rows.pop_back();  // other pairs may have ended before it
  double time_us = 0;
  double bytes = 0;
  for (const Row& row : std::span(rows).subspan(1)) {
    time_us += *row.time_us * static_cast<double>(*row.calls);
    bytes += *row.time_us * static_cast<double>(*row.calls) * *row.busbw_GBps;
  }
  rows.resize(1);
  rows[0].busbw_GBps = bytes / time_us;
  return rows;
}

}  // namespace ncclbench::accept
