#pragma once

// Shared with the CUDA kernels, which are C++17.

#include <array>
#include <cstddef>
#include <string_view>

namespace ncclbench {

/// The values are NCCL's own.
enum class Datatype {
  int8,
  uint8,
  int32,
  uint32,
  int64,
  uint64,
  half,
  float32,
  float64,
  bfloat16,
  f8e4m3,
  f8e5m2
};

constexpr std::array<std::string_view, 12> names_of(Datatype /*tag*/) {
  return {"int8", "uint8", "int32",  "uint32",   "int64",  "uint64",
          "half", "float", "double", "bfloat16", "f8e4m3", "f8e5m2"};
}

/// The values up to `avg` are NCCL's own. `mulsum` scales each rank's input before the sum.
enum class Op { sum, prod, max, min, avg, mulsum };

constexpr std::array<std::string_view, 6> names_of(Op /*tag*/) {
  return {"sum", "prod", "max", "min", "avg", "mulsum"};
}

/// How an element's bits are laid out.
struct NumberFormat {
  int bytes;
  bool is_signed;
  int exponent_bits;  // 0 for an integer

  constexpr bool is_floating() const { return exponent_bits > 0; }
  constexpr int mantissa_bits() const { return 8 * bytes - 1 - exponent_bits; }
  constexpr int exponent_bias() const { return (1 << (exponent_bits - 1)) - 1; }
};

constexpr NumberFormat format_of(Datatype type) {
  constexpr std::array<NumberFormat, 12> formats{{{1, true, 0},
                                                  {1, false, 0},
                                                  {4, true, 0},
                                                  {4, false, 0},
                                                  {8, true, 0},
                                                  {8, false, 0},
                                                  {2, true, 5},
                                                  {4, true, 8},
                                                  {8, true, 11},
                                                  {2, true, 8},
                                                  {1, true, 4},
                                                  {1, true, 5}}};
  return formats[static_cast<std::size_t>(type)];
}

constexpr std::size_t size_of(Datatype type) { return static_cast<std::size_t>(format_of(type).bytes); }

}  // namespace ncclbench
