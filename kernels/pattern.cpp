#include "kernels/pattern.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace ncclbench::kernels {
namespace {

std::uint32_t scramble(std::uint32_t value) {
  value = (value ^ value >> 16) * 0x7feb352dU;
  value = (value ^ value >> 15) * 0x846ca68bU;
  return value ^ value >> 16;
}

std::uint64_t mulsum_scalar(int rank) { return rank % 2 == 0 ? 2 : 1; }

/// Every whole number up to this one is exact in the format.
std::uint64_t largest_exact(NumberFormat format) {
  if (format.is_floating()) return std::uint64_t{2} << format.mantissa_bits();
  return ~std::uint64_t{0} >> (64 - 8 * format.bytes + (format.is_signed ? 1 : 0));
}

double round_to(NumberFormat format, double value) {
  const int exponent = std::max(std::ilogb(value), 1 - format.exponent_bias());
  const double last_place = std::ldexp(1.0, exponent - format.mantissa_bits());
  return std::nearbyint(value / last_place) * last_place;
}

void set_bases_up_to(Pattern& pattern, std::uint64_t highest) {
  pattern.base_mask = std::bit_floor(highest) - 1;
  pattern.lowest_base = highest - pattern.base_mask;
}

void set_exponents(Pattern& pattern, int lowest, int highest) {
  const auto choices = static_cast<std::uint32_t>(std::clamp(highest - lowest + 1, 1, 16));
  pattern.exponent_mask = std::bit_floor(choices) - 1;
  pattern.lowest_exponent = highest - static_cast<int>(pattern.exponent_mask);
}

/// As many ranks contribute as leave the base some random bits: 65,536 for float, 8 for half, 2 for FP8.
void plan_sum(Pattern& pattern, std::uint64_t limit) {
  const int bits = static_cast<int>(std::bit_width(limit - 1));
  pattern.contributors = std::min(pattern.ranks, 1U << std::min(std::max(bits - 8, bits / 3), 16));
  const std::uint64_t share = limit / pattern.contributors;
  const std::uint64_t turns = std::clamp<std::uint64_t>(std::bit_floor(share / 4), 2, 1024);
  pattern.turn_mask = static_cast<std::uint32_t>(turns - 1);
  set_bases_up_to(pattern, share - pattern.turn_mask);

  const auto sum_below = [](std::uint64_t end) { return (end * end - end) / 2; };
  pattern.multiplier = pattern.contributors;
  pattern.offset = pattern.contributors / turns * sum_below(turns) + sum_below(pattern.contributors % turns);
}

/// NCCL multiplies each input by 1/ranks, rounded to the type, and then adds. With two equal inputs the
/// addition is exact, and large exponents keep the product clear of the subnormal numbers. Its
/// symmetric kernels keep 1/ranks in a wider type, so the check accepts that result too.
void plan_floating_average(Pattern& pattern, NumberFormat format) {
  pattern.contributors = std::min(pattern.ranks, 2U);
  set_bases_up_to(pattern, largest_exact(format) - 1);
  const double reciprocal = round_to(format, 1.0 / pattern.ranks);
  const int lost = reciprocal > 0 ? -std::ilogb(reciprocal) : 0;
  set_exponents(pattern, 1 - pattern.exponent_bias + lost - pattern.mantissa_bits,
                std::min(pattern.exponent_bias - 1, 40) - pattern.mantissa_bits);
  pattern.scale = reciprocal * pattern.contributors;
  pattern.exact_scale = 1.0 * pattern.contributors / pattern.ranks;
  pattern.tolerance = 2;
}

Pattern plan(const Reduction& reduction) {
  const NumberFormat format = format_of(reduction.type);
  Pattern pattern{.bytes = format.bytes,
                  .key = scramble(reduction.seed),
                  .parity = reduction.seed % 2,
                  .ranks = static_cast<std::uint32_t>(reduction.ranks),
                  .sign_mask = format.is_signed ? 1U : 0U};
  if (format.is_floating()) {
    pattern.mantissa_bits = format.mantissa_bits();
    pattern.exponent_bias = format.exponent_bias();
    // Leaves room for a full mantissa times four.
    set_exponents(pattern, 1 - pattern.exponent_bias,
                  std::min(pattern.exponent_bias - pattern.mantissa_bits - 3, 7));
  }

  const std::uint64_t limit = largest_exact(format);
  const int integer = format.is_floating() ? 0 : 1;  // doubling costs an integer a bit, and a float none
  switch (reduction.op) {
    case Op::sum: plan_sum(pattern, limit); break;
    case Op::mulsum:
      plan_sum(pattern, limit >> integer);
      pattern.multiplier *= 2;
      pattern.offset *= 2;
      break;
    case Op::avg:
      if (format.is_floating()) {
        plan_floating_average(pattern, format);
      } else {
        plan_sum(pattern, limit);
        pattern.sign_mask = 0;  // libraries may round a negative quotient either way
      }
      break;
    case Op::prod: {
      const int doublings = std::min(reduction.ranks - 1, 2);
      pattern.contributors = static_cast<std::uint32_t>(doublings + 1);
      pattern.multiplier = std::uint64_t{1} << doublings;
      set_bases_up_to(pattern, limit >> (integer * doublings));
      break;
    }
    case Op::max:
    case Op::min:
      set_bases_up_to(pattern, limit - 1);
      pattern.ceiling = limit;
      pattern.wants_max = reduction.op == Op::max ? 1 : 0;
      break;
  }
  return pattern;
}

}  // namespace

Pattern data_of_rank(Datatype type, std::uint32_t seed, int rank) {
  const auto own = static_cast<std::uint32_t>(rank);
  return {.bytes = format_of(type).bytes, .key = scramble(scramble(seed) + own), .parity = (seed + own) % 2};
}

Pattern reduction_input(const Reduction& reduction, int rank) {
  Pattern pattern = plan(reduction);
  const bool picks_one = reduction.op == Op::max || reduction.op == Op::min;
  pattern.formula = picks_one                  ? Formula::contender
                    : reduction.op == Op::prod ? Formula::factor
                                               : Formula::addend;
  pattern.rank = static_cast<std::uint32_t>(rank);
  // Once scaled, every rank's addend is doubled, so the total does not depend on whose turn it is.
  pattern.multiplier = reduction.op == Op::mulsum ? 2 / mulsum_scalar(rank) : 1;
  return pattern;
}

Pattern reduction_result(const Reduction& reduction) {
  Pattern pattern = plan(reduction);
  pattern.formula = reduction.op == Op::avg ? Formula::average : Formula::total;
  return pattern;
}

Pattern poison_for(Pattern pattern) {
  pattern.inverted = ~pattern.inverted;
  return pattern;
}

std::uint64_t mulsum_scalar_bits(Datatype type, int rank) {
  const NumberFormat format = format_of(type);
  const std::uint64_t scalar = mulsum_scalar(rank);
  if (!format.is_floating()) return scalar;
  return (static_cast<std::uint64_t>(format.exponent_bias()) + scalar - 1) << format.mantissa_bits();
}

}  // namespace ncclbench::kernels
