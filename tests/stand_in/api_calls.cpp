// NCCL's entry points for moving data.

#include <cstring>

#include "tests/stand_in/api.hpp"

namespace stand_in {
namespace {

Result enqueue(void* handle, const Signature& signature, const void* input, void* output, void* stream) {
  return guarded([&] {
    const auto comm = find_communicator(handle);
    submit(comm, make_call(*comm, signature, input, output), stream);
  });
}

}  // namespace

NCCL_API Result ncclGroupStart() { return guarded(start_group); }

NCCL_API Result ncclGroupEnd() { return guarded(end_group); }

NCCL_API Result ncclAllReduce(const void* in, void* out, std::size_t count, Type type, Op op, void* comm,
                              void* stream) {
  return enqueue(comm, {Kind::all_reduce, type, count, op}, in, out, stream);
}

NCCL_API Result ncclAllGather(const void* in, void* out, std::size_t count, Type type, void* comm,
                              void* stream) {
  return enqueue(comm, {Kind::all_gather, type, count}, in, out, stream);
}

NCCL_API Result ncclReduceScatter(const void* in, void* out, std::size_t count, Type type, Op op, void* comm,
                                  void* stream) {
  return enqueue(comm, {Kind::reduce_scatter, type, count, op}, in, out, stream);
}

NCCL_API Result ncclBroadcast(const void* in, void* out, std::size_t count, Type type, int root, void* comm,
                              void* stream) {
  return enqueue(comm, {Kind::broadcast, type, count, Op::sum, root}, in, out, stream);
}

NCCL_API Result ncclReduce(const void* in, void* out, std::size_t count, Type type, Op op, int root,
                           void* comm, void* stream) {
  return enqueue(comm, {Kind::reduce, type, count, op, root}, in, out, stream);
}

NCCL_API Result ncclAlltoAll(const void* in, void* out, std::size_t count, Type type, void* comm,
                             void* stream) {
  return enqueue(comm, {Kind::alltoall, type, count}, in, out, stream);
}

NCCL_API Result ncclGather(const void* in, void* out, std::size_t count, Type type, int root, void* comm,
                           void* stream) {
  return enqueue(comm, {Kind::gather, type, count, Op::sum, root}, in, out, stream);
}

NCCL_API Result ncclScatter(const void* in, void* out, std::size_t count, Type type, int root, void* comm,
                            void* stream) {
  return enqueue(comm, {Kind::scatter, type, count, Op::sum, root}, in, out, stream);
}

NCCL_API Result ncclSend(const void* in, std::size_t count, Type type, int peer, void* comm, void* stream) {
  return enqueue(comm, {Kind::send, type, count, Op::sum, peer}, in, nullptr, stream);
}

NCCL_API Result ncclRecv(void* out, std::size_t count, Type type, int peer, void* comm, void* stream) {
  return enqueue(comm, {Kind::recv, type, count, Op::sum, peer}, nullptr, out, stream);
}

NCCL_API Result ncclRedOpCreatePreMulSum(int* op, const std::byte* scalar, Type type, int residence,
                                         void* handle) {
  return guarded([&] {
    require_version(21100, "ncclRedOpCreatePreMulSum");
    require_valid(type);
    require(residence == 0 || residence == 1, Result::invalid_argument, "invalid residence ", residence);
    const auto comm = find_communicator(handle);
    Reduction reduction{Op::premul_sum};
    std::memcpy(reduction.factor.data(), &argument(scalar, "scalar"), size_of(type));
    argument(op, "op") = comm->next_operator++;
    comm->operators[*op] = {type, reduction};
  });
}

NCCL_API Result ncclRedOpDestroy(int op, void* comm) {
  return guarded([&] {
    require(find_communicator(comm)->operators.erase(op) == 1, Result::invalid_argument,
            "ncclRedOpDestroy : operator unknown to this communicator.");
  });
}

}  // namespace stand_in
