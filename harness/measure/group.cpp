#include "harness/measure/group.hpp"

#include <fmt/format.h>

#include <bit>
#include <future>
#include <random>

#include "harness/backend/mpi_communicator.hpp"
#include "harness/control/exchange_json.hpp"
#include "harness/muted_output.hpp"
#include "harness/parallel.hpp"
#include "results/support/units.hpp"

namespace ncclbench {

std::vector<Operands> Lane::operands(const Operation& operation, int misalignment) const {
  const Dataflow& flow = dataflow_of(operation.collective);
  const std::uint64_t element = size_of(operation.datatype);
  const std::uint64_t start = static_cast<std::uint64_t>(misalignment) * element;
  std::vector<Operands> all;
  for (const Member& member : members) {
    Operands own{(operation.in_place ? member.output : member.input).get() + start,
                 member.output.get() + start};
    if (operation.in_place && flow.input_has_block_per_rank != flow.output_has_block_per_rank()) {
      std::byte*& single_block = flow.input_has_block_per_rank ? own.output : own.input;
      single_block += static_cast<std::uint64_t>(member.rank) * operation.count * element;
    }
    all.push_back(own);
  }
  return all;
}

Group::Group(Team members, int number, const Backend& backend, Progress& published)
    : team(std::move(members)),
      id(number),
      progress(published),
      backend_(backend),
      lanes_(static_cast<std::size_t>(backend.request.threads)) {
  const int per_process = backend.request.ranks_per_process();
  for (int i = 0; i < per_process; ++i) {
    lanes_[static_cast<std::size_t>(i / backend.request.ranks_per_thread)].members.push_back(
        {.rank = static_cast<int>(team.place()) * per_process + i,
         .job_rank = team.self() * per_process + i,
         .device = backend.make_device(static_cast<std::size_t>(i))});
  }
}

void Group::connect(NcclOptions options) {
  seed_ = broadcast(team, std::random_device{}());
  if (backend_.choice.mover == Mover::nccl) {
    connect_nccl(std::move(options));
  } else {
    on_each_lane([&](Lane& lane, std::size_t /*index*/) {
      lane.communicator = make_mpi_communicator(team.processes(), *lane.members[0].device);
    });
  }
  connected_ = true;
}

void Group::connect_nccl(NcclOptions options) {
  const NcclLibrary& nccl = backend_.nccl();
  // The ranks must choose the same barrier and skip the same rows, even where their settings differ.
  options.algorithms = broadcast(team, backend_.nccl_algorithms());
  if (runs_on_gpu_streams()) progress.expect_queued_calls();
  // Up to 2.21 NCCL prints its version there because its log is being captured. The log has that line too.
  const MutedStandardOutput muted(!nccl.at_least(22));
  NcclId nccl_id{};
  if (team.leads()) NCCLBENCH_NCCL(nccl, GetUniqueId, &nccl_id);
  nccl_id.bytes = broadcast(team, nccl_id.bytes);

  std::vector<NcclRank> ranks;
  for (const Lane& lane : lanes_) {
    for (const Member& member : lane.members) {
      ranks.push_back({member.device.get(), member.device->stream(), nullptr, member.rank, size()});
    }
  }
  if (!options.parallel_init) {
    const InLibrary calling(progress);
    connect_nccl_ranks(nccl, nccl_id, options.config, ranks);
  }
  on_each_lane([&](Lane& lane, std::size_t index) {
    const std::span own = std::span(ranks).subspan(index * lane.members.size(), lane.members.size());
    if (options.parallel_init) connect_nccl_ranks(nccl, nccl_id, options.config, own);
    lane.communicator = make_nccl_communicator(nccl, {own.begin(), own.end()}, options);
  });
}

/// Before any timing, with values that are normal numbers in every type. It goes in slices, so that a host
/// which is slow to hand out memory is not taken for hung.
void Group::touch_pages(Device& device, std::byte* buffer, std::uint64_t bytes) {
  constexpr std::uint64_t slice = 4 * MiB;
  const Pattern values = reduction_input({Datatype::f8e5m2, Op::max, 1, seed_}, 0);
  for (std::uint64_t start = 0; start < bytes; start += slice) {
    device.fill(values, {buffer + start, std::min(slice, bytes - start), start});
    progress.step();
  }
}

void Group::allocate(std::uint64_t largest_call, int misalignment, Registration registration) {
  constexpr std::uint64_t page = 4096;
  capacity_ = largest_call;
  const std::uint64_t needed = largest_call + static_cast<std::uint64_t>(misalignment) * sizeof(double);
  const std::uint64_t bytes = std::max(page, (needed + page - 1) / page * page);
  on_each_lane([&](Lane& lane, std::size_t /*index*/) {
    for (Buffer Member::*which : {&Member::input, &Member::output}) {
      std::vector<std::byte*> buffers;
      for (std::size_t i = 0; i < lane.members.size(); ++i) {
        Member& member = lane.members[i];
        member.*which = lane.communicator->allocate(i, bytes);
        buffers.push_back((member.*which).get());
        touch_pages(*member.device, buffers.back(), bytes);
      }
      lane.communicator->wait();
      if (registration != Registration::none &&
          !lane.communicator->register_buffers(registration, buffers, bytes))
        registered_ = false;
    }
  });
}

std::string Group::lack_for(const Operation& operation) const {
  if (operation.collective == Collective::hypercube && !std::has_single_bit(static_cast<unsigned>(size())))
    return fmt::format("hypercube needs a power of two of ranks, not {}", size());
  return lanes_.front().communicator->lack_for(operation);
}

void Group::close() {
  on_each_lane([](Lane& lane, std::size_t /*index*/) { lane.communicator->close(); });
  closed_ = true;
  for (Lane& lane : lanes_) lane.members.clear();
}

void Group::abort() {
  if (!connected_) return;
  in_parallel(lanes_.size(), lanes_.size(), [&](std::size_t index) { lanes_[index].communicator->abort(); });
}

std::vector<bool> Group::busy_streams() const {
  std::vector<bool> busy;
  if (!connected_ || closed_ || !runs_on_gpu_streams()) return busy;
  for (const Lane& lane : lanes_) {
    for (const Member& member : lane.members) busy.push_back(!member.device->idle());
  }
  return busy;
}

void Group::on_each_lane(const std::function<void(Lane&, std::size_t)>& work) {
  const InLibrary calling(progress);
  const auto run = [&](std::size_t index) {
    try {
      lanes_[index].members[0].device->activate();
      work(lanes_[index], index);
    } catch (const std::exception& error) {
      progress.fail(error.what());  // at once, since the other lanes may now never return
      throw;
    }
  };
  std::vector<std::future<void>> others;
  for (std::size_t index = 1; index < lanes_.size(); ++index)
    others.push_back(std::async(std::launch::async, run, index));
  run(0);
  for (std::future<void>& other : others) other.get();
}

}  // namespace ncclbench
