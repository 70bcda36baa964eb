#include "harness/measure/comm_group.hpp"

#include <fmt/format.h>

#include <bit>
#include <future>
#include <random>

#include "harness/backend/mpi_communicator.hpp"
#include "harness/backend/single_rank_communicator.hpp"
#include "harness/bootstrap/collectives_json.hpp"
#include "harness/os/muted_output.hpp"
#include "results/common/messages.hpp"
#include "results/common/parallel.hpp"
#include "results/common/units.hpp"

namespace ncclbench::measure {

std::vector<backend::BufferPair> ThreadContext::operands(const backend::CollectiveArgs& operation,
                                                         int misalignment) const {
  const Dataflow& flow = dataflow_of(operation.collective);
  const std::uint64_t element = size_of(operation.datatype);
  const std::uint64_t start = static_cast<std::uint64_t>(misalignment) * element;
  std::vector<backend::BufferPair> all;
  for (const LocalRank& local_rank : local_ranks) {
    backend::BufferPair own{(operation.in_place ? local_rank.output : local_rank.input).get() + start,
                            local_rank.output.get() + start};
    if (operation.in_place && flow.input_has_block_per_rank != flow.output_has_block_per_rank()) {
      std::byte*& single_block = flow.input_has_block_per_rank ? own.output : own.input;
      single_block += static_cast<std::uint64_t>(local_rank.rank) * operation.count * element;
    }
    all.push_back(own);
  }
  return all;
}

CommGroup::CommGroup(bootstrap::BootstrapGroup local_ranks, int number, const backend::Backend& backend,
                     monitor::Progress& published)
    : bootstrap_group(std::move(local_ranks)),
      id(number),
      progress(published),
      backend_(backend),
      threads_(static_cast<std::size_t>(backend.request.threads)) {
  const int per_process = backend.request.ranks_per_process();
  for (int i = 0; i < per_process; ++i) {
    threads_[static_cast<std::size_t>(i / backend.request.ranks_per_thread)].local_ranks.push_back(
        {.rank = static_cast<int>(bootstrap_group.index()) * per_process + i,
         .job_rank = bootstrap_group.self() * per_process + i,
         .device = backend.make_device(static_cast<std::size_t>(i))});
  }
}

void CommGroup::connect(backend::NcclOptions options) {
  seed_ = bootstrap::broadcast(bootstrap_group, std::random_device{}());
  if (backend_.choice.backend_kind == backend::BackendKind::nccl) {
    connect_nccl(std::move(options));
  } else {
    on_each_thread([&](ThreadContext& thread, std::size_t /*index*/) {
      backend::Device& device = *thread.local_ranks[0].device;
      thread.communicator = backend_.choice.backend_kind == backend::BackendKind::mpi
                                ? backend::make_mpi_communicator(bootstrap_group.processes(), device)
                                : backend::make_single_rank_communicator(device);
    });
  }
  connected_ = true;
}

void CommGroup::connect_nccl(backend::NcclOptions options) {
  const backend::NcclLibrary& nccl = backend_.nccl();
  // The ranks must choose the same barrier and skip the same rows, even where their settings differ.
  options.algorithms = bootstrap::broadcast(bootstrap_group, backend_.nccl_algorithms());
  if (runs_on_gpu_streams()) progress.expect_queued_calls();
  // Up to 2.21 NCCL prints its version there because its log is being captured. The log has that line too.
  const os::MutedStandardOutput muted(!nccl.at_least(22));
  backend::NcclId nccl_id{};
  if (bootstrap_group.is_root()) NCCLBENCH_NCCL(nccl, GetUniqueId, &nccl_id);
  nccl_id.bytes = bootstrap::broadcast(bootstrap_group, nccl_id.bytes);

  std::vector<backend::NcclRank> ranks;
  for (const ThreadContext& thread : threads_) {
    for (const LocalRank& local_rank : thread.local_ranks) {
      ranks.push_back(
          {local_rank.device.get(), local_rank.device->stream(), nullptr, local_rank.rank, size()});
    }
  }
  if (!options.parallel_init) {
    const monitor::InLibrary calling(progress);
    backend::connect_nccl_ranks(nccl, nccl_id, options.config, ranks);
  }
  on_each_thread([&](ThreadContext& thread, std::size_t index) {
    const std::span own =
        std::span(ranks).subspan(index * thread.local_ranks.size(), thread.local_ranks.size());
    if (options.parallel_init) backend::connect_nccl_ranks(nccl, nccl_id, options.config, own);
    thread.communicator = backend::make_nccl_communicator(nccl, {own.begin(), own.end()}, options);
  });
}

/// Before any timing, with values that are normal numbers in every type. It goes in slices, so that a host
/// which is slow to hand out memory is not taken for hung.
void CommGroup::touch_pages(backend::Device& device, std::byte* buffer, std::uint64_t bytes) {
  constexpr std::uint64_t slice = 4 * MiB;
  const kernels::Pattern values = kernels::reduction_input({Datatype::f8e5m2, Op::max, 1, seed_}, 0);
  for (std::uint64_t start = 0; start < bytes; start += slice) {
    device.fill(values, {buffer + start, std::min(slice, bytes - start), start});
    progress.step();
  }
}

void CommGroup::allocate(std::uint64_t largest_call, int misalignment, backend::Registration registration) {
  constexpr std::uint64_t page = 4096;
  print_verbose(fmt::format("allocating two buffers of {} for each rank", format_size(largest_call)));
  capacity_ = largest_call;
  const std::uint64_t needed = largest_call + static_cast<std::uint64_t>(misalignment) * sizeof(double);
  const std::uint64_t bytes = std::max(page, (needed + page - 1) / page * page);
  on_each_thread([&](ThreadContext& thread, std::size_t /*index*/) {
    for (backend::Buffer LocalRank::*which : {&LocalRank::input, &LocalRank::output}) {
      std::vector<std::byte*> buffers;
      for (std::size_t i = 0; i < thread.local_ranks.size(); ++i) {
        LocalRank& local_rank = thread.local_ranks[i];
        local_rank.*which = thread.communicator->allocate(i, bytes);
        buffers.push_back((local_rank.*which).get());
        touch_pages(*local_rank.device, buffers.back(), bytes);
      }
      thread.communicator->wait();
      if (registration != backend::Registration::none &&
          !thread.communicator->register_buffers(registration, buffers, bytes))
        registered_ = false;
    }
  });
}

std::string CommGroup::unsupported_reason(const backend::CollectiveArgs& operation) const {
  if (operation.collective == Collective::hypercube && !std::has_single_bit(static_cast<unsigned>(size())))
    return fmt::format("hypercube needs a power of two of ranks, not {}", size());
  return threads_.front().communicator->unsupported_reason(operation);
}

void CommGroup::close() {
  on_each_thread([](ThreadContext& thread, std::size_t /*index*/) { thread.communicator->close(); });
  closed_ = true;
  for (ThreadContext& thread : threads_) thread.local_ranks.clear();
}

void CommGroup::abort() {
  if (!connected_) return;
  in_parallel(threads_.size(), threads_.size(),
              [&](std::size_t index) { threads_[index].communicator->abort(); });
}

std::vector<bool> CommGroup::busy_streams() const {
  std::vector<bool> busy;
  if (!connected_ || closed_ || !runs_on_gpu_streams()) return busy;
  for (const ThreadContext& thread : threads_) {
    for (const LocalRank& local_rank : thread.local_ranks) busy.push_back(!local_rank.device->idle());
  }
  return busy;
}

void CommGroup::on_each_thread(const std::function<void(ThreadContext&, std::size_t)>& work) {
  const monitor::InLibrary calling(progress);
  const auto run = [&](std::size_t index) {
    try {
      threads_[index].local_ranks[0].device->activate();
      work(threads_[index], index);
    } catch (const std::exception& error) {
      progress.fail(error.what());  // at once, since the other threads may now never return
      throw;
    }
  };
  std::vector<std::future<void>> others;
  for (std::size_t index = 1; index < threads_.size(); ++index)
    others.push_back(std::async(std::launch::async, run, index));
  run(0);
  for (std::future<void>& other : others) other.get();
}

}  // namespace ncclbench::measure
