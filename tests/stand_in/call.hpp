#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "tests/stand_in/arithmetic.hpp"
#include "tests/stand_in/communicator.hpp"

namespace stand_in {

enum class Kind {
  all_reduce,
  all_gather,
  reduce_scatter,
  broadcast,
  reduce,
  alltoall,
  gather,
  scatter,
  send,
  recv
};

/// What the two ends of a call must agree on.
struct Signature {
  Kind kind;
  Type type;
  std::size_t count;
  Op op = Op::sum;
  int root = 0;  // or the peer

  bool operator==(const Signature&) const = default;
};

/// A call whose arguments have passed every check that one rank can make.
struct CheckedCall {
  Signature signature;
  Reduction reduction;
  std::span<const std::byte> input;  // either is empty on a rank that does not use it
  std::span<std::byte> output;
  std::size_t bytes;  // of the larger buffer, on whichever rank has it

  bool is_point_to_point() const { return signature.kind == Kind::send || signature.kind == Kind::recv; }
};

/// Throws for an argument that NCCL refuses, or for which its result is undefined.
CheckedCall make_call(const Communicator& comm, Signature signature, const void* input, void* output);

void require_valid(Type type);
bool overlap(std::span<const std::byte> a, std::span<const std::byte> b);
std::string describe(const Signature& signature);

}  // namespace stand_in
