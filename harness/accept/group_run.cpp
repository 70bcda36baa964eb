#include "harness/accept/group_run.hpp"

#include "harness/accept/child_run.hpp"
#include "harness/measure/measure.hpp"

namespace ncclbench {
namespace {

class RunInProcess final : public GroupRun {
 public:
  RunInProcess(Job& job, const GroupOrder& order)
      : job_(job), group_(job.add_group(order.processes, 0)), is_pair_(order.over_network) {
    group_.progress.enter(Phase::communicator_init);
    group_.connect();
    group_.allocate(order.bytes, 0, Registration::none);
  }

  GroupOutcome measure() override {
    GroupOutcome outcome{.rows = measure_latency_and_bandwidth(group_, Mover::mpi, is_pair_)};
    job_.close_group(group_);
    return outcome;
  }

 private:
  Job& job_;
  Group& group_;
  bool is_pair_;
};

}  // namespace

std::unique_ptr<GroupRun> start_group(Job& job, const GroupOrder& order) {
  if (job.backend().choice.mover == Mover::nccl) return start_in_child(job, order);
  return std::make_unique<RunInProcess>(job, order);
}

Collective pair_collective(Mover mover) {
  return mover == Mover::mpi ? Collective::broadcast : Collective::all_reduce;
}

std::vector<Row> measure_latency_and_bandwidth(Group& group, Mover mover, bool is_pair) {
  const Method method{.timing = usual_timing(mover)};
  std::vector<Row> rows{measure(group, {.bytes = 8}, method)};
  if (is_pair && pair_collective(mover) == Collective::broadcast) {
    for (const int root : {0, 1}) {
      rows.push_back(measure(
          group, {.collective = Collective::broadcast, .bytes = group.capacity(), .root = root}, method));
    }
    if (rows[1].busbw_GBps < rows[2].busbw_GBps) std::swap(rows[1], rows[2]);
    return rows;
  }
  // The last group's rows become the report's, whose sustained bandwidth takes three sizes.
  for (int halvings = is_pair ? 0 : 2; halvings >= 0; --halvings)
    rows.push_back(
        measure(group, {.bytes = std::max<std::uint64_t>(group.capacity() >> halvings, 8)}, method));
  return rows;
}

}  // namespace ncclbench
