#include "harness/backend/nccl_communicator.hpp"

#include <fmt/format.h>

#include <atomic>
#include <stdexcept>
#include <thread>

#include "results/common/parallel.hpp"
#include "results/common/text.hpp"
#include "results/predict/nccl_algorithms.hpp"

namespace ncclbench::backend {
namespace {

/// Throws the communicator's error, if it has one. Returns whether a call is still in progress, which only
/// happens where NCCL_COMM_BLOCKING=0 overrules the blocking communicator that is asked for.
bool poll_communicator(const NcclLibrary& nccl, const NcclRank& rank) {
  NcclLibrary::Result state = NcclLibrary::success;
  NCCLBENCH_NCCL(nccl, CommGetAsyncError, rank.comm, &state);
  nccl.check(state, "an asynchronous NCCL operation");
  return state == NcclLibrary::in_progress;
}

/// ncclCommAbort frees the communicator, and it is called on the watchdog's thread. So no call may begin
/// after that, and the abort waits for one that is under way.
class AbortGuard {
 public:
  /// Lives for as long as a call uses the communicator. Throws where that has been given up.
  class Use {
   public:
    explicit Use(AbortGuard& guard) : guard_(guard) {
      ++guard_.uses_;
      if (!guard_.is_given_up_) return;
      --guard_.uses_;
      throw std::runtime_error("the communicator was aborted");
    }
    Use(const Use&) = delete;
    ~Use() { --guard_.uses_; }

   private:
    AbortGuard& guard_;
  };

  /// True for the one caller that may free the communicator. A call that is blocked inside NCCL is not waited
  /// for, since only the abort can end it.
  bool give_up() {
    using namespace std::chrono_literals;
    if (is_given_up_.exchange(true)) return false;
    for (const auto deadline = Clock::now() + 200ms; uses_ > 0 && Clock::now() < deadline;)
      std::this_thread::sleep_for(1ms);
    return true;
  }

 private:
  std::atomic<int> uses_ = 0;
  std::atomic<bool> is_given_up_ = false;
};

class NcclCommunicator final : public Communicator {
 public:
  NcclCommunicator(const NcclLibrary& nccl, std::vector<NcclRank> ranks, const NcclOptions& options)
      : nccl_(nccl),
        ranks_(std::move(ranks)),
        compute_capability_(options.compute_capability),
        // Before 2.24 NCCL falls back to its ring where NCCL_ALGO leaves it nothing.
        algorithms_(nccl.at_least(24) && ranks_[0].ranks > 1 ? options.algorithms : "") {
    const std::uint64_t bytes = barrier_block_bytes * static_cast<std::uint64_t>(ranks_[0].ranks);
    for (const NcclRank& rank : ranks_) {
      std::byte* start = barrier_buffers_.emplace_back(rank.device->allocate(2 * bytes)).get();
      barrier_pairs_.push_back({start, start + bytes});
    }
  }

  std::string unsupported_reason(const CollectiveArgs& operation) const override {
    if (!predict::nccl_algo_allows_any(algorithms_, operation.collective))
      return fmt::format("NCCL_ALGO={} has no algorithm for {}", algorithms_, name(operation.collective));
    return nccl_unsupported_reason(nccl_, operation, ranks_[0].ranks, compute_capability_);
  }

  std::byte* result_of(const CollectiveArgs& operation, BufferPair operands) const override {
    // These overwrite data that they have yet to send. nccl-tests times them all the same.
    const bool races = has(std::array{Collective::alltoall, Collective::alltoallv, Collective::sendrecv},
                           operation.collective);
    return operation.in_place && races ? nullptr : operands.output;
  }

  Buffer allocate(std::size_t local_rank, std::uint64_t bytes) override {
    Device& device = *ranks_[local_rank].device;
    if (nccl_.MemAlloc == nullptr || device.stream() == nullptr) return device.allocate(bytes);
    device.activate();
    void* memory = nullptr;
    NCCLBENCH_NCCL(nccl_, MemAlloc, &memory, bytes);
    return {static_cast<std::byte*>(memory), [free = nccl_.MemFree](std::byte* start) { free(start); }};
  }

  bool register_buffers(Registration how, std::span<std::byte* const> buffers, std::uint64_t bytes) override {
    registration_ = how;
    std::vector<void*>& handles = handles_.emplace_back(ranks_.size());
    grouped([&](std::size_t i, const NcclRank& rank) {
      rank.device->activate();
      if (how == Registration::symmetric) {
        NCCLBENCH_NCCL(nccl_, CommWindowRegister, rank.comm, buffers[i], bytes, &handles[i],
                       NcclLibrary::symmetric_window);
      } else {
        NCCLBENCH_NCCL(nccl_, CommRegister, rank.comm, buffers[i], bytes, &handles[i]);
      }
    });
    return !has(handles, nullptr);
  }

  void start(const CollectiveArgs& operation, std::span<const BufferPair> operands,
             std::uint64_t shift) override {
    const AbortGuard::Use use(guard_);
    if (operation.collective == Collective::hypercube) return hypercube(operation, operands, shift);
    const auto queue = [&](std::size_t i, const NcclRank& rank) {
      queue_collective(nccl_, rank, operation, {operands[i].input + shift, operands[i].output + shift});
    };
    if (ranks_.size() > 1 || needs_nccl_group(nccl_, operation.collective)) return grouped(queue);
    queue(0, ranks_[0]);
    wait_unless_grouped();
  }

  void group_start() override {
    nccl_.check(nccl_.GroupStart(), "ncclGroupStart");
    ++open_groups_;
  }

  void group_end() override {
    const AbortGuard::Use use(guard_);
    nccl_.check(nccl_.GroupEnd(), "ncclGroupEnd");
    --open_groups_;
    wait_unless_grouped();
  }

  /// Where NCCL_ALGO may leave no all_reduce, a tiny call of the next collective takes its place. That opens
  /// no connection which the collective does not use. Only one that is no barrier itself needs sends.
  void start_barrier(const CollectiveArgs& next) override {
    constexpr std::array synchronising{Collective::all_reduce, Collective::all_gather,
                                       Collective::reduce_scatter};
    if (has_all_reduce_) {
      start({Collective::all_reduce, Datatype::int32, Op::max, 1, 0, false}, barrier_pairs_, 0);
    } else if (has(synchronising, next.collective)) {
      const std::uint64_t count = barrier_block_bytes / size_of(next.datatype);
      start({next.collective, next.datatype, next.op, count, 0, false}, barrier_pairs_, 0);
    } else {
      queue_barrier_of_sends();
    }
  }

  bool idle() override {
    bool done = true;
    for (const NcclRank& rank : ranks_) {
      done &= rank.device->idle();
      const AbortGuard::Use use(guard_);
      poll_communicator(nccl_, rank);
    }
    return done;
  }

  void close() override {
    for (const std::vector<void*>& handles : handles_) {
      const AbortGuard::Use use(guard_);
      for (std::size_t i = 0; i < ranks_.size(); ++i) deregister(ranks_[i], handles[i]);
    }
    if (nccl_.CommFinalize != nullptr) {
      grouped(
          [&](std::size_t /*i*/, const NcclRank& rank) { NCCLBENCH_NCCL(nccl_, CommFinalize, rank.comm); });
    }
    if (!guard_.give_up()) return;
    for (const NcclRank& rank : ranks_) NCCLBENCH_NCCL(nccl_, CommDestroy, rank.comm);
  }

  void abort() override {
    if (!guard_.give_up()) return;
    // All at once, since an abort waits for its GPU, and one GPU may be stuck.
    in_parallel(ranks_.size(), ranks_.size(), [&](std::size_t i) { nccl_.CommAbort(ranks_[i].comm); });
  }

 private:
  static constexpr std::uint64_t barrier_block_bytes = 16;

  template <class Queue>
  void grouped(Queue&& queue) {
    const AbortGuard::Use use(guard_);
    group_start();
    for (std::size_t i = 0; i < ranks_.size(); ++i) queue(i, ranks_[i]);
    group_end();
  }

  void wait_unless_grouped() {
    for (std::size_t ready = 0; open_groups_ == 0 && ready < ranks_.size();) {
      const AbortGuard::Use use(guard_);
      if (poll_communicator(nccl_, ranks_[ready])) {
        std::this_thread::yield();
      } else {
        ++ready;
      }
    }
  }

  /// After a step at each power of two, every rank has heard from every other.
  void queue_barrier_of_sends() {
    const int ranks = ranks_[0].ranks;
    for (int distance = 1; distance < ranks; distance *= 2) {
      grouped([&](std::size_t i, const NcclRank& own) {
        const int to = (own.rank + distance) % ranks;
        const int from = (own.rank + ranks - distance) % ranks;
        NCCLBENCH_NCCL(nccl_, Send, barrier_pairs_[i].input, 1, Datatype::int32, to, own.comm, own.stream);
        NCCLBENCH_NCCL(nccl_, Recv, barrier_pairs_[i].output, 1, Datatype::int32, from, own.comm, own.stream);
      });
    }
  }

  void deregister(const NcclRank& rank, void* handle) {
    if (handle == nullptr) return;  // NCCL gives none where it cannot register
    if (registration_ == Registration::symmetric)
      return NCCLBENCH_NCCL(nccl_, CommWindowDeregister, rank.comm, handle);
    NCCLBENCH_NCCL(nccl_, CommDeregister, rank.comm, handle);
  }

  void hypercube(const CollectiveArgs& operation, std::span<const BufferPair> operands, std::uint64_t shift) {
    const std::uint64_t block = operation.count * size_of(operation.datatype);
    for (std::size_t i = 0; i < ranks_.size() && !operation.in_place; ++i) {
      std::byte* own_block = operands[i].output + shift + static_cast<std::uint64_t>(ranks_[i].rank) * block;
      ranks_[i].device->copy(own_block, operands[i].input + shift, block);
    }
    for (int distance = 1; distance < ranks_[0].ranks; distance *= 2) {
      grouped([&](std::size_t i, const NcclRank& rank) {
        queue_hypercube_step(nccl_, rank, operation, operands[i].output + shift, distance);
      });
    }
  }

  const NcclLibrary& nccl_;
  std::vector<NcclRank> ranks_;
  int compute_capability_;
  const std::string algorithms_;
  const bool has_all_reduce_ = predict::nccl_algo_allows_ring_or_tree(algorithms_);
  int open_groups_ = 0;
  AbortGuard guard_;
  Registration registration_ = Registration::none;
  std::vector<std::vector<void*>> handles_;
  std::vector<Buffer> barrier_buffers_;
  std::vector<BufferPair> barrier_pairs_;
};

}  // namespace

NcclConfig nccl_tests_config(const NcclLibrary& nccl, std::optional<int> cta_policy, bool only_sendrecv) {
  NcclConfig config;
  if (cta_policy && nccl.at_least(*cta_policy > 1 ? 28 : 27)) config.CTAPolicy = *cta_policy;
  if (nccl.at_least(28)) config.nvlinkCentricSched = 1;
  if (nccl.at_least(30) && only_sendrecv) config.maxP2pPeers = 2;
  return config;
}

void connect_nccl_ranks(const NcclLibrary& nccl, const NcclId& id, NcclConfig config,
                        std::span<NcclRank> ranks) {
  nccl.check(nccl.GroupStart(), "ncclGroupStart");
  for (NcclRank& rank : ranks) {
    rank.device->activate();
    if (nccl.CommInitRankConfig != nullptr) {
      NCCLBENCH_NCCL(nccl, CommInitRankConfig, &rank.comm, rank.ranks, id, rank.rank, &config);
    } else {
      NCCLBENCH_NCCL(nccl, CommInitRank, &rank.comm, rank.ranks, id, rank.rank);
    }
  }
  nccl.check(nccl.GroupEnd(), "ncclCommInitRank");
  for (const NcclRank& rank : ranks) {
    while (poll_communicator(nccl, rank)) std::this_thread::yield();
  }
}

std::unique_ptr<Communicator> make_nccl_communicator(const NcclLibrary& nccl, std::vector<NcclRank> ranks,
                                                     const NcclOptions& options) {
  return std::make_unique<NcclCommunicator>(nccl, std::move(ranks), options);
}

}  // namespace ncclbench::backend
