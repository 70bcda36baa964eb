#pragma once

// NCCL's reductions. Nothing here is shared with the benchmark's own kernels, so each checks the other.

#include <array>
#include <cstddef>

namespace stand_in {

/// The values of ncclDataType_t.
enum class Type : int { i8, u8, i32, u32, i64, u64, f16, f32, f64, bf16, f8e4m3, f8e5m2 };

/// The values of ncclRedOp_t, and one that stands for every operator made by ncclRedOpCreatePreMulSum.
enum class Op : int { sum, prod, max, min, avg, premul_sum };

using Scalar = std::array<std::byte, 8>;

struct Reduction {
  Op op = Op::sum;
  Scalar factor{};  // of premul_sum
};

/// Applies one reduction to arrays of one type, rounding to the type at every step.
struct Reducer {
  Type type;
  Reduction reduction;
  int rank_count;

  /// Copies a rank's input, scaled where the reduction asks for it.
  void contribute(std::byte* partial, const std::byte* input, std::size_t count) const;
  void combine(std::byte* partial, const std::byte* other, std::size_t count) const;
  void finish(std::byte* partial, std::size_t count) const;
};

std::size_t size_of(Type type);

}  // namespace stand_in
