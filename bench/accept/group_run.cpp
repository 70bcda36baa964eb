#include "bench/accept/group_run.hpp"

#include "bench/accept/worker_process.hpp"
#include "harness/measure/measure.hpp"

namespace ncclbench::accept {
namespace {

class RunInProcess final : public GroupRun {
 public:
  RunInProcess(runtime::Context& context, const GroupRequest& order)
      : context_(context),
        group_(context.add_group(order.processes, 0)),
        is_pair_(order.over_network),
        first_sender_(order.first_sender) {
    group_.progress.enter(Phase::communicator_init);
    group_.connect();
    group_.allocate(order.bytes, 0, backend::Registration::none);
  }

  GroupOutcome measure() override {
    GroupOutcome outcome{
        .rows = measure_latency_and_bandwidth(group_, backend::BackendKind::mpi, is_pair_, first_sender_)};
    context_.groups().close(group_);
    return outcome;
  }

 private:
  runtime::Context& context_;
  measure::CommGroup& group_;
  bool is_pair_;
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

}  // namespace ncclbench::accept
