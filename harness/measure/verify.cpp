#include "harness/measure/verify.hpp"

#include "harness/measure/stopwatch.hpp"

namespace ncclbench {
namespace {

/// The data of one checked call.
struct Trial {
  Operation operation;
  int ranks;
  std::uint32_t seed;

  const Dataflow& flow() const { return dataflow_of(operation.collective); }
  Reduction reduction() const { return {operation.datatype, operation.op, ranks, seed}; }
  Pattern data_of(int rank) const { return data_of_rank(operation.datatype, seed, rank); }

  void fill_input(const Member& member, std::byte* input) const {
    if (flow().source == Source::root && member.rank != operation.root) return;
    const Pattern pattern =
        flow().reduces() ? reduction_input(reduction(), member.rank) : data_of(member.rank);
    const auto blocks = static_cast<std::uint64_t>(flow().input_has_block_per_rank ? ranks : 1);
    member.device->fill(pattern, {input, operation.count * blocks, 0});
  }

  /// Calls `visit(pattern, elements, first_place)` for each block that a rank's output must hold.
  template <class Visit>
  void for_each_expected(int rank, std::byte* output, Visit&& visit) const {
    if (flow().only_root_receives && rank != operation.root) return;
    const std::uint64_t count = operation.count;
    const std::uint64_t first_index =
        flow().input_has_block_per_rank ? static_cast<std::uint64_t>(rank) * count : 0;
    const auto block = [&](const Pattern& pattern, int position) {
      const std::uint64_t place = static_cast<std::uint64_t>(position) * count;
      visit(pattern, Elements{output + place * size_of(operation.datatype), count, first_index}, place);
    };
    switch (flow().source) {
      case Source::reduction: return block(reduction_result(reduction()), 0);
      case Source::root: return block(data_of(operation.root), 0);
      case Source::previous_rank: return block(data_of((rank + ranks - 1) % ranks), 0);
      case Source::each_rank:
        for (int sender = 0; sender < ranks; ++sender) block(data_of(sender), sender);
    }
  }
};

}  // namespace

bool can_verify(const Group& group, const Operation& operation) {
  const Lane& lane = group.lanes().front();
  return lane.communicator->result_of(operation, lane.operands(operation, 0).front()) != nullptr;
}

std::vector<WrongValues> verify(Group& group, const Operation& operation, const Method& method) {
  const Trial trial{operation, group.size(), group.next_seed()};
  std::vector<std::vector<WrongValues>> wrong_by_lane(group.lanes().size());
  group.on_each_lane([&](Lane& lane, std::size_t index) {
    const std::vector<Operands> operands = lane.operands(operation, method.misalignment);
    const auto result = [&](std::size_t i) { return lane.communicator->result_of(operation, operands[i]); };
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const Member& member = lane.members[i];
      // The poison goes first, since in place the input overwrites part of it.
      trial.for_each_expected(member.rank, result(i),
                              [&](const Pattern& pattern, Elements elements, std::uint64_t) {
                                member.device->fill(poison_for(pattern), elements);
                              });
      trial.fill_input(member, operands[i].input);
    }
    lane.communicator->wait();

    Stopwatch(group, lane, operation, method).call_once();

    for (std::size_t i = 0; i < operands.size(); ++i) {
      const Member& member = lane.members[i];
      trial.for_each_expected(member.rank, result(i),
                              [&](const Pattern& pattern, Elements elements, std::uint64_t place) {
                                member.device->check(pattern, elements, place);
                              });
      const Mismatches found = member.device->take_mismatches();
      if (found.count > 0) wrong_by_lane[index].push_back({member.job_rank, found.count, found.first});
    }
  });

  std::vector<WrongValues> wrong;
  for (const auto& some : wrong_by_lane) wrong.insert(wrong.end(), some.begin(), some.end());
  return wrong;
}

}  // namespace ncclbench
