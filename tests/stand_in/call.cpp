#include "tests/stand_in/call.hpp"

#include <strings.h>

#include <array>
#include <functional>

namespace stand_in {
namespace {

/// How large a buffer is, in units of the call's count, and who has it.
enum class Extent { none, one, all, one_on_root, all_on_root };

struct Shape {
  const char* name;
  Extent input;
  Extent output;
  int since = 0;
};

Shape shape_of(Kind kind) {
  using enum Extent;
  constexpr std::array<Shape, 10> shapes{{
      {"AllReduce", one, one},
      {"AllGather", one, all},
      {"ReduceScatter", all, one},
      {"Broadcast", one_on_root, one},
      {"Reduce", one, one_on_root},
      {"AlltoAll", all, all, 22803},
      {"Gather", one, all_on_root, 22803},
      {"Scatter", all_on_root, one, 22803},
      {"Send", one, none, 2700},
      {"Recv", none, one, 2700},
  }};
  return shapes.at(static_cast<std::size_t>(kind));
}

std::size_t blocks_in(Extent extent, int rank_count, bool is_root) {
  if (extent == Extent::one || (extent == Extent::one_on_root && is_root)) return 1;
  if (extent == Extent::all || (extent == Extent::all_on_root && is_root))
    return static_cast<std::size_t>(rank_count);
  return 0;
}

Reduction reduction_for(const Communicator& comm, const Signature& signature) {
  if (signature.op == Op::avg) require_version(21000, "ncclAvg");
  if (signature.op >= Op::sum && signature.op <= Op::avg) return {signature.op};
  const auto found = comm.operators.find(static_cast<int>(signature.op));
  require(found != comm.operators.end(), Result::invalid_argument, "reduction operation ",
          static_cast<int>(signature.op), " is unknown to this communicator");
  require(found->second.first == signature.type, Result::invalid_argument,
          "the data type differs from the one that the reduction operation was created with");
  return found->second.second;
}

/// Whether NCCL_ALGO, such as "Ring,Tree" or "^NVLS;allreduce:Tree", allows an algorithm for a collective.
bool allows(const std::string& setting, const char* collective, const char* algorithm) {
  bool allowed = true;
  std::istringstream parts(setting);
  for (std::string part; std::getline(parts, part, ';');) {
    if (const auto colon = part.find(':'); colon != std::string::npos) {
      if (::strcasecmp(part.substr(0, colon).c_str(), collective) != 0) continue;
      part.erase(0, colon + 1);
    }
    const bool excludes = part.starts_with('^');
    allowed = excludes;
    std::istringstream list(part.substr(excludes ? 1 : 0));
    for (std::string item; std::getline(list, item, ',');) {
      if (::strcasecmp(item.c_str(), algorithm) == 0) allowed = !excludes;
    }
  }
  return allowed;
}

/// The algorithms that need NVLink are never available.
void require_algorithm(const Communicator& comm, Kind kind, Type type) {
  const std::string setting = variable("NCCL_ALGO");
  if (setting.empty() || kind > Kind::reduce || comm.size == 1 || reported_version() < 22400) return;
  const auto admits = [&](const char* algorithm) { return allows(setting, shape_of(kind).name, algorithm); };
  const bool several_hosts = comm.mesh.host_count() > 1;
  const bool available =
      admits("Ring") ||
      (kind == Kind::all_reduce && (admits("Tree") || (several_hosts && admits("CollNetChain")))) ||
      ((kind == Kind::all_gather || kind == Kind::reduce_scatter) && admits("PAT"));
  require(available, Result::invalid_usage, "No algorithm/protocol available for function ",
          shape_of(kind).name, " with datatype ", static_cast<int>(type), ". NCCL_ALGO was set to ", setting,
          '.');
}

/// In place, the smaller buffer is this rank's block of the larger one.
bool is_in_place(const CheckedCall& call, int rank) {
  const std::span<const std::byte> output = call.output;
  const auto [smaller, larger] =
      std::minmax(call.input, output, [](auto a, auto b) { return a.size() < b.size(); });
  const std::size_t offset =
      smaller.size() < larger.size() ? static_cast<std::size_t>(rank) * smaller.size() : 0;
  return smaller.data() == larger.data() + offset;
}

}  // namespace

CheckedCall make_call(const Communicator& comm, Signature signature, const void* input, void* output) {
  const Shape shape = shape_of(signature.kind);
  require_version(shape.since, shape.name);
  require(comm.ready, Result::invalid_usage, shape.name,
          " : Attempt to use communicator before it is initialised, or after ncclCommFinalize");
  require_valid(signature.type);
  require(signature.root >= 0 && signature.root < comm.size, Result::invalid_argument, shape.name,
          " : invalid root or peer ", signature.root, " (should be in the 0..", comm.size - 1, " range)");
  require(signature.count < std::size_t{1} << 44, Result::invalid_argument, shape.name, " : count ",
          signature.count, " is larger than any memory");

  if (signature.count > 0) require_algorithm(comm, signature.kind, signature.type);

  const std::size_t block = signature.count * size_of(signature.type);
  const auto bytes_in = [&](Extent extent, bool is_root) {
    return block * blocks_in(extent, comm.size, is_root);
  };
  const bool is_root = comm.rank == signature.root;
  const Reduction reduction = reduction_for(comm, signature);
  signature.op = reduction.op;
  const CheckedCall call{.signature = signature,
                         .reduction = reduction,
                         .input = {static_cast<const std::byte*>(input), bytes_in(shape.input, is_root)},
                         .output = {static_cast<std::byte*>(output), bytes_in(shape.output, is_root)},
                         .bytes = std::max(bytes_in(shape.input, true), bytes_in(shape.output, true))};

  require((input != nullptr || call.input.empty()) && (output != nullptr || call.output.empty()),
          Result::invalid_argument, shape.name, " : a buffer is NULL");
  require(!overlap(call.input, call.output) || is_in_place(call, comm.rank), Result::invalid_argument,
          shape.name, " : the buffers overlap, but not at the in-place offset of rank ", comm.rank);
  return call;
}

void require_valid(Type type) {
  require(type >= Type::i8 && type <= Type::f8e5m2, Result::invalid_argument, "invalid type ",
          static_cast<int>(type));
  if (type == Type::bf16) require_version(21000, "bfloat16");
  if (type > Type::bf16) require_version(22400, "FP8");
}

bool overlap(std::span<const std::byte> a, std::span<const std::byte> b) {
  const std::less<> before;
  return !a.empty() && !b.empty() && before(a.data(), b.data() + b.size()) &&
         before(b.data(), a.data() + a.size());
}

std::string describe(const Signature& signature) {
  return text(shape_of(signature.kind).name, ": count ", signature.count, " datatype ",
              static_cast<int>(signature.type), " op ", static_cast<int>(signature.op), " root ",
              signature.root);
}

}  // namespace stand_in
