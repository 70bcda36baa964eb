#pragma once

// Shared with the CUDA kernels, which are C++17.

#include <cstdint>

#include "results/model/datatype.hpp"

namespace ncclbench::kernels {

enum class Formula {
  bits,       // data that is only moved
  addend,     // an input of sum, avg or mulsum
  factor,     // an input of prod
  contender,  // an input of max or min
  total,      // the result of any reduction but avg
  average,    // the result of avg
};

/// The content of a buffer, as a function of the index. element.hpp evaluates it; docs/reference.md explains
/// it.
///
/// For a reduction, every rank derives the same random `base` from the index. Its input is a function of that
/// base and of its turn, and the result is `multiplier * base + offset`, whatever the number of ranks.
struct Pattern {
  Formula formula = Formula::bits;
  int bytes = 1;
  int mantissa_bits = 0;  // 0 for an integer
  std::uint32_t key = 0;
  std::uint32_t parity = 0;  // changes with each seed, so that no element equals its last value

  std::uint32_t rank = 0;
  std::uint32_t ranks = 1;
  std::uint32_t contributors = 1;  // the ranks whose turn is below this; the others give a neutral value

  std::uint64_t lowest_base = 0;
  std::uint64_t base_mask = 0;
  std::uint32_t turn_mask = 0;  // of the turn, which is added to an addend so that ranks differ
  std::uint32_t sign_mask = 0;  // 1 where values may be negative
  std::uint64_t multiplier = 1;
  std::uint64_t offset = 0;
  std::uint64_t ceiling = 0;  // above every base
  std::uint32_t wants_max = 0;

  // Floating-point values are an integer times a power of two that all ranks share.
  int exponent_bias = 0;
  int lowest_exponent = 0;
  std::uint32_t exponent_mask = 0;
  double scale = 1;             // of a floating average
  double exact_scale = 1;       // the same, had 1/ranks not been rounded to the type
  std::uint32_t tolerance = 0;  // in units of the last place

  std::uint64_t inverted = 0;  // bits to flip
};

/// What a rank sends in a collective that only moves data.
Pattern data_of_rank(Datatype type, std::uint32_t seed, int rank);

struct Reduction {
  Datatype type;
  Op op;
  int ranks;
  std::uint32_t seed;
};

/// Inputs of which no partial result rounds or overflows, in any order.
Pattern reduction_input(const Reduction& reduction, int rank);
Pattern reduction_result(const Reduction& reduction);

/// A pattern that differs from this one in every bit, so that an element left unwritten is always wrong.
Pattern poison_for(Pattern pattern);

/// The bits of the number by which `Op::mulsum` scales a rank's input.
std::uint64_t mulsum_scalar_bits(Datatype type, int rank);

/// A run of elements in a buffer, and the index that the first of them has in its pattern.
struct Elements {
  void* data;
  std::uint64_t count;
  std::uint64_t first_index;
};

struct Mismatches {
  static constexpr std::uint64_t none = ~std::uint64_t{0};

  std::uint64_t count = 0;
  std::uint64_t first = none;
};

}  // namespace ncclbench::kernels
