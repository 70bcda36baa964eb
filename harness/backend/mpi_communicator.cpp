#include "harness/backend/mpi_communicator.hpp"

#include <fmt/format.h>
#include <mpi.h>

#include <climits>

#include "harness/backend/mpi_session.hpp"

namespace ncclbench::backend {
namespace {

/// The types that MPI does not know travel as integers of their size.
MPI_Datatype mpi_type_of(Datatype type) {
  switch (type) {
    case Datatype::int8: return MPI_INT8_T;
    case Datatype::int32: return MPI_INT32_T;
    case Datatype::uint32: return MPI_UINT32_T;
    case Datatype::int64: return MPI_INT64_T;
    case Datatype::uint64: return MPI_UINT64_T;
    case Datatype::float32: return MPI_FLOAT;
    case Datatype::float64: return MPI_DOUBLE;
    case Datatype::half:
    case Datatype::bfloat16: return MPI_UINT16_T;
    default: return MPI_UINT8_T;
  }
}

MPI_Op mpi_op_of(Op op) {
  switch (op) {
    case Op::sum: return MPI_SUM;
    case Op::prod: return MPI_PROD;
    case Op::max: return MPI_MAX;
    case Op::min: return MPI_MIN;
    default: return MPI_OP_NULL;
  }
}

class MpiCommunicator final : public Communicator {
 public:
  MpiCommunicator(const std::vector<int>& processes, Device& device)
      : device_(device), size_(static_cast<int>(processes.size())) {
    MPI_Group world = MPI_GROUP_NULL;
    MPI_Group local_ranks = MPI_GROUP_NULL;
    NCCLBENCH_MPI(MPI_Comm_group, MPI_COMM_WORLD, &world);
    NCCLBENCH_MPI(MPI_Group_incl, world, size_, processes.data(), &local_ranks);
    NCCLBENCH_MPI(MPI_Comm_create_group, MPI_COMM_WORLD, local_ranks, 0, &comm_);
    NCCLBENCH_MPI(MPI_Group_free, &local_ranks);
    NCCLBENCH_MPI(MPI_Group_free, &world);
    NCCLBENCH_MPI(MPI_Comm_set_errhandler, comm_, MPI_ERRORS_RETURN);
    NCCLBENCH_MPI(MPI_Comm_rank, comm_, &rank_);
    for (const Datatype type : all_of<Datatype>()) types_.push_back(mpi_type_of(type));
    for (const Op op : all_of<Op>()) ops_.push_back(mpi_op_of(op));
  }

  std::string unsupported_reason(const CollectiveArgs& operation) const override {
    const std::uint64_t blocks = operation.collective == Collective::hypercube ? hypercube_half() : 1;
    if (operation.count * blocks > INT_MAX) return "MPI takes at most 2^31 - 1 elements per message";
    if (!dataflow_of(operation.collective).reduces()) return "";
    if (mpi_op_of(operation.op) == MPI_OP_NULL)
      return fmt::format("MPI has no {} operation", name(operation.op));
    const NumberFormat format = format_of(operation.datatype);
    if (format.is_floating() && format.bytes < 4)
      return fmt::format("MPI cannot reduce {}", name(operation.datatype));
    return "";
  }

  std::byte* result_of(const CollectiveArgs& operation, BufferPair operands) const override {
    const bool at_front = operation.in_place && operation.collective == Collective::reduce_scatter;
    return at_front ? operands.input : operands.output;
  }

  Buffer allocate(std::size_t /*local_rank*/, std::uint64_t bytes) override {
    return device_.allocate(bytes);
  }

  bool register_buffers(Registration /*how*/, std::span<std::byte* const> /*buffers*/,
                        std::uint64_t /*bytes*/) override {
    throw std::logic_error("MPI registers buffers by itself");
  }

  void start(const CollectiveArgs& operation, std::span<const BufferPair> operands,
             std::uint64_t shift) override {
    std::byte* const input = operands[0].input + shift;
    std::byte* const output = operands[0].output + shift;
    const int count = static_cast<int>(operation.count);
    const auto type = types_[static_cast<std::size_t>(operation.datatype)];
    const auto op = ops_[static_cast<std::size_t>(operation.op)];
    const int root = operation.root;
    const bool in_place = operation.in_place;
    const void* const sent = in_place ? MPI_IN_PLACE : input;
    const bool is_root = rank_ == root;

    switch (operation.collective) {
      case Collective::all_reduce: return NCCLBENCH_MPI(MPI_Allreduce, sent, output, count, type, op, comm_);
      case Collective::all_gather:
        return NCCLBENCH_MPI(MPI_Allgather, sent, count, type, output, count, type, comm_);
      case Collective::reduce_scatter:
        return NCCLBENCH_MPI(MPI_Reduce_scatter_block, sent, in_place ? input : output, count, type, op,
                             comm_);
      case Collective::broadcast:
        NCCLBENCH_MPI(MPI_Bcast, is_root ? input : output, count, type, root, comm_);
        if (is_root) copy_block(operation, output, input);  // as NCCL does
        return;
      case Collective::reduce:
        return NCCLBENCH_MPI(MPI_Reduce, is_root ? sent : input, is_root ? output : nullptr, count, type, op,
                             root, comm_);
      case Collective::alltoall:
        return NCCLBENCH_MPI(MPI_Alltoall, sent, count, type, output, count, type, comm_);
      case Collective::gather:
        return NCCLBENCH_MPI(MPI_Gather, is_root ? sent : input, count, type, output, count, type, root,
                             comm_);
      case Collective::scatter:
        return NCCLBENCH_MPI(MPI_Scatter, input, count, type, is_root && in_place ? MPI_IN_PLACE : output,
                             count, type, root, comm_);
      case Collective::sendrecv:
        return swap(input, output, count, type, (rank_ + 1) % size_, (rank_ + size_ - 1) % size_);
      case Collective::hypercube: return hypercube(operation, input, output);
    }
  }

  void group_start() override {}
  void group_end() override {}

  void start_barrier(const CollectiveArgs& /*next*/) override { NCCLBENCH_MPI(MPI_Barrier, comm_); }
  bool idle() override { return device_.idle(); }
  void close() override { NCCLBENCH_MPI(MPI_Comm_free, &comm_); }
  void abort() override {}  // MPI holds nothing that outlives the process

 private:
  std::uint64_t hypercube_half() const { return static_cast<std::uint64_t>(size_ + 1) / 2; }

  void copy_block(const CollectiveArgs& operation, std::byte* to, const std::byte* from) {
    if (to == from) return;
    device_.copy(to, from, operation.count * size_of(operation.datatype));
    wait();  // MPI knows nothing of the device's queue
  }

  void swap(std::byte* input, std::byte* output, int count, MPI_Datatype type, int to, int from) {
    if (input == output) {
      return NCCLBENCH_MPI(MPI_Sendrecv_replace, output, count, type, to, 0, from, 0, comm_,
                           MPI_STATUS_IGNORE);
    }
    NCCLBENCH_MPI(MPI_Sendrecv, input, count, type, to, 0, output, count, type, from, 0, comm_,
                  MPI_STATUS_IGNORE);
  }

  void hypercube(const CollectiveArgs& operation, const std::byte* input, std::byte* output) {
    const std::uint64_t block = operation.count * size_of(operation.datatype);
    copy_block(operation, output + static_cast<std::uint64_t>(rank_) * block, input);
    for (int distance = 1; distance < size_; distance *= 2) {
      const HypercubeStep step = hypercube_step(rank_, distance);
      swap(output + step.first_block_sent * block, output + step.first_block_received * block,
           static_cast<int>(operation.count * step.blocks), mpi_type_of(operation.datatype), step.partner,
           step.partner);
    }
  }

  Device& device_;
  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_;
  // Looked up beforehand: a call within one host takes so little that two more jumps would show.
  std::vector<MPI_Datatype> types_;
  std::vector<MPI_Op> ops_;
};

}  // namespace

std::unique_ptr<Communicator> make_mpi_communicator(const std::vector<int>& processes, Device& device) {
  return std::make_unique<MpiCommunicator>(processes, device);
}

}  // namespace ncclbench::backend
