#pragma once

// The one definition of the test data, for the host and the GPU alike. It has no branch that depends on the
// index, so that the host's loops vectorise.

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "kernels/pattern.hpp"

#ifdef __CUDACC__
#define NCCLBENCH_ANYWHERE __host__ __device__ __forceinline__
#else
#define NCCLBENCH_ANYWHERE [[gnu::always_inline]] inline
#endif

namespace ncclbench::kernels {

/// An index folded into 32 bits. Positions are consecutive between multiples of 2^32.
NCCLBENCH_ANYWHERE std::uint32_t position_of(std::uint64_t index) {
  return static_cast<std::uint32_t>(index) + static_cast<std::uint32_t>(index >> 32) * 0x632be5aaU;
}

template <class Storage, bool floating, Formula formula>
class Element {
 public:
  using Bits = Storage;

  NCCLBENCH_ANYWHERE static Bits at(const Pattern& pattern, std::uint32_t position) {
    return static_cast<Bits>(value(pattern, position, pattern.scale) ^ static_cast<Word>(pattern.inverted));
  }

  NCCLBENCH_ANYWHERE static bool is_wrong(const Pattern& pattern, std::uint32_t position, Bits actual) {
    if constexpr (floating && formula == Formula::average) {
      const auto is_off = [&](double scale) {
        const auto expected =
            static_cast<Bits>(value(pattern, position, scale) ^ static_cast<Word>(pattern.inverted));
        return static_cast<Bits>(actual - expected + pattern.tolerance) > 2 * pattern.tolerance;
      };
      return is_off(pattern.scale) && is_off(pattern.exact_scale);
    } else {
      return actual != at(pattern, position);
    }
  }

 private:
  static constexpr bool wide = sizeof(Bits) == 8;
  using Word = std::conditional_t<wide, std::uint64_t, std::uint32_t>;
  using Real = std::conditional_t<wide, double, float>;

  NCCLBENCH_ANYWHERE static Word value(const Pattern& pattern, std::uint32_t position,
                                       [[maybe_unused]] double scale) {
    const std::uint32_t phase = position * 0x9e3779b1U;  // steps by the golden ratio
    const std::uint32_t odd = (position ^ pattern.parity) & 1;
    const Word random = (hash(phase ^ pattern.key) & ~Word{1}) | odd;  // neighbors always differ
    const Word base =
        static_cast<Word>(pattern.lowest_base) + (random & static_cast<Word>(pattern.base_mask));
    const Word negative = odd & pattern.sign_mask;
    const Word exponent = static_cast<Word>(pattern.lowest_exponent) +
                          (random >> (8 * sizeof(Word) - 4) & pattern.exponent_mask);
    const Word multiplier = static_cast<Word>(pattern.multiplier);

    if constexpr (formula == Formula::bits) {
      return random;
    } else if constexpr (formula == Formula::addend) {
      const std::uint32_t turn = turn_of(pattern, phase);
      const Word addend =
          encode(pattern, (base + (turn & pattern.turn_mask)) * multiplier, exponent, negative);
      return addend & all_if(turn < pattern.contributors);
    } else if constexpr (formula == Formula::factor) {
      const std::uint32_t turn = turn_of(pattern, phase);
      const Word first = all_if(turn == 0);
      const Word other = turn < pattern.contributors ? 2 : 1;
      return encode(pattern, (base & first) | (other & ~first), exponent & first, negative & first);
    } else if constexpr (formula == Formula::contender) {
      const Word loser = pattern.wants_max != negative ? 1 : static_cast<Word>(pattern.ceiling);
      return encode(pattern, turn_of(pattern, phase) == 0 ? base : loser, exponent, negative);
    } else if constexpr (formula == Formula::total) {
      return encode(pattern, multiplier * base + static_cast<Word>(pattern.offset), exponent, negative);
    } else if constexpr (floating) {
      const Real average = real(base) * static_cast<Real>(scale);
      return encode_real(pattern, average, exponent, negative) & all_if(scale > 0);
    } else {
      return (multiplier * base + static_cast<Word>(pattern.offset)) / pattern.ranks;
    }
  }

  NCCLBENCH_ANYWHERE static Word all_if(bool condition) { return Word{0} - static_cast<Word>(condition); }

  NCCLBENCH_ANYWHERE static Word hash(std::uint32_t input) {
    std::uint32_t mixed = (input ^ input >> 16) * 0x85ebca6bU;
    mixed ^= mixed >> 15;
    if constexpr (wide) {
      return Word{mixed * 0xc2b2ae35U} << 32 | mixed;
    } else {
      return mixed;
    }
  }

  /// This rank's place in an order of the ranks that rotates with the index.
  NCCLBENCH_ANYWHERE static std::uint32_t turn_of(const Pattern& pattern, std::uint32_t phase) {
    const auto rotation =
        static_cast<std::uint32_t>(std::uint64_t{phase + pattern.key} * pattern.ranks >> 32);
    const std::uint32_t turn = pattern.rank + rotation;
    const std::uint32_t wrapped = turn - pattern.ranks;  // huge unless the turn is past the last rank
    return wrapped < turn ? wrapped : turn;
  }

  NCCLBENCH_ANYWHERE static Real real(Word magnitude) {
    return static_cast<Real>(static_cast<std::make_signed_t<Word>>(magnitude));
  }

  NCCLBENCH_ANYWHERE static Word encode(const Pattern& pattern, Word magnitude, Word exponent,
                                        Word negative) {
    if constexpr (floating) {
      return encode_real(pattern, real(magnitude), exponent, negative);
    } else {
      return (magnitude ^ (Word{0} - negative)) + negative;
    }
  }

  /// The bits of magnitude * 2^exponent in the pattern's format, in which it must be a normal number.
  NCCLBENCH_ANYWHERE static Word encode_real(const Pattern& pattern, Real magnitude, Word exponent,
                                             Word negative) {
    Word bits = 0;
    std::memcpy(&bits, &magnitude, sizeof bits);
    if constexpr (sizeof(Bits) < sizeof(Real)) {
      const int dropped = 23 - pattern.mantissa_bits;
      bits = (bits + (Word{1} << (dropped - 1))) >> dropped;
      exponent += static_cast<Word>(pattern.exponent_bias - 127);
    }
    return (bits + (exponent << pattern.mantissa_bits)) | negative << (8 * sizeof(Bits) - 1);
  }
};

template <class Bits, bool floating, class Visitor>
void visit_formula(Formula formula, Visitor&& visit) {
  switch (formula) {
    case Formula::bits: return visit(Element<Bits, false, Formula::bits>{});
    case Formula::addend: return visit(Element<Bits, floating, Formula::addend>{});
    case Formula::factor: return visit(Element<Bits, floating, Formula::factor>{});
    case Formula::contender: return visit(Element<Bits, floating, Formula::contender>{});
    case Formula::total: return visit(Element<Bits, floating, Formula::total>{});
    case Formula::average: return visit(Element<Bits, floating, Formula::average>{});
  }
}

template <class Bits, class Visitor>
void visit_format(const Pattern& pattern, Visitor&& visit) {
  if (pattern.mantissa_bits > 0) return visit_formula<Bits, true>(pattern.formula, visit);
  return visit_formula<Bits, false>(pattern.formula, visit);
}

/// Calls the visitor with the `Element` that evaluates this pattern.
template <class Visitor>
void visit_element(const Pattern& pattern, Visitor&& visit) {
  switch (pattern.bytes) {
    case 1: return visit_format<std::uint8_t>(pattern, visit);
    case 2: return visit_formula<std::uint16_t, true>(pattern.formula, visit);  // NCCL has no 16-bit integer
    case 4: return visit_format<std::uint32_t>(pattern, visit);
    default: return visit_format<std::uint64_t>(pattern, visit);
  }
}

}  // namespace ncclbench::kernels
