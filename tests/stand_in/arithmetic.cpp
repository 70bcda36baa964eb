#include "tests/stand_in/arithmetic.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace stand_in {
namespace {

/// Integers are worked on as 64 unsigned bits, so that sums and products wrap as they do on a GPU.
template <class Integer>
struct Whole {
  using Stored = Integer;
  static constexpr bool floating = false;
  static std::uint64_t widen(Stored value) { return static_cast<std::uint64_t>(value); }
  static Stored narrow(std::uint64_t value) { return static_cast<Stored>(value); }
};

template <class Float>
struct Native {
  using Stored = Float;
  static constexpr bool floating = true;
  static Float widen(Stored value) { return value; }
  static Stored narrow(double value) { return static_cast<Stored>(value); }
};

/// A small floating-point format, worked out from its definition.
/// `largest` is the code of its largest number. The FP8 formats stop there; the others go on to infinity.
template <class Bits, int mantissa_bits, int bias, unsigned largest, bool has_infinity>
struct Small {
  using Stored = Bits;
  static constexpr bool floating = true;
  static constexpr unsigned sign = 1U << (8 * sizeof(Bits) - 1);
  static constexpr unsigned ceiling = sizeof(Bits) == 1 ? largest : largest + 1;
  static constexpr int least_exponent = 1 - bias;

  static double widen(Stored bits) {
    const unsigned code = bits & (sign - 1);
    const int binade = std::max(static_cast<int>(code >> mantissa_bits) - 1, 0);
    const unsigned steps = code - (static_cast<unsigned>(binade) << mantissa_bits);
    double magnitude = std::ldexp(steps, least_exponent + binade - mantissa_bits);
    if (code > largest) magnitude = has_infinity && code == largest + 1 ? INFINITY : NAN;
    return (bits & sign) != 0 ? -magnitude : magnitude;
  }

  static Stored narrow(double value) {
    if (std::isnan(value)) return sign - 1;
    const double magnitude = std::min(std::abs(value), 1e60);
    const int exponent = std::max(std::ilogb(magnitude), least_exponent);
    const auto steps = static_cast<unsigned>(std::nearbyint(std::ldexp(magnitude, mantissa_bits - exponent)));
    const unsigned code = (static_cast<unsigned>(exponent - least_exponent) << mantissa_bits) + steps;
    return static_cast<Stored>(std::min(code, ceiling) | (std::signbit(value) ? sign : 0));
  }
};

template <class Action>
auto with_format(Type type, Action action) {
  switch (type) {
    case Type::i8: return action(Whole<std::int8_t>{});
    case Type::u8: return action(Whole<std::uint8_t>{});
    case Type::i32: return action(Whole<std::int32_t>{});
    case Type::u32: return action(Whole<std::uint32_t>{});
    case Type::i64: return action(Whole<std::int64_t>{});
    case Type::u64: return action(Whole<std::uint64_t>{});
    case Type::f16: return action(Small<std::uint16_t, 10, 15, 0x7bff, true>{});
    case Type::f32: return action(Native<float>{});
    case Type::f64: return action(Native<double>{});
    case Type::bf16: return action(Small<std::uint16_t, 7, 127, 0x7f7f, true>{});
    case Type::f8e4m3: return action(Small<std::uint8_t, 3, 7, 0x7e, false>{});
    default: return action(Small<std::uint8_t, 2, 15, 0x7b, true>{});
  }
}

template <class Stored>
Stored element(const std::byte* array, std::size_t index) {
  Stored value;
  std::memcpy(&value, array + index * sizeof value, sizeof value);
  return value;
}

/// Replaces each element by `change(element, index)`.
template <class Stored, class Change>
void update(std::byte* array, std::size_t count, Change change) {
  for (std::size_t i = 0; i < count; ++i) {
    const Stored value = change(element<Stored>(array, i), i);
    std::memcpy(array + i * sizeof value, &value, sizeof value);
  }
}

template <class Format, class Stored>
Stored apply(Op op, Stored a, Stored b) {
  if (op == Op::prod) return Format::narrow(Format::widen(a) * Format::widen(b));
  if (op != Op::max && op != Op::min) return Format::narrow(Format::widen(a) + Format::widen(b));
  if constexpr (Format::floating) {
    const double x = Format::widen(a);
    const double y = Format::widen(b);
    return Format::narrow(op == Op::max ? std::fmax(x, y) : std::fmin(x, y));
  } else {
    return op == Op::max ? std::max(a, b) : std::min(a, b);
  }
}

}  // namespace

void Reducer::contribute(std::byte* partial, const std::byte* input, std::size_t count) const {
  std::copy_n(input, count * size_of(type), partial);
  with_format(type, [&]<class Format>(Format) {
    using Stored = typename Format::Stored;
    const auto scale = [&](Stored factor) {
      update<Stored>(partial, count,
                     [&](Stored x, std::size_t) { return apply<Format>(Op::prod, x, factor); });
    };
    if (reduction.op == Op::premul_sum) scale(element<Stored>(reduction.factor.data(), 0));
    if constexpr (Format::floating) {
      if (reduction.op == Op::avg) scale(Format::narrow(1.0 / rank_count));
    }
  });
}

void Reducer::combine(std::byte* partial, const std::byte* other, std::size_t count) const {
  with_format(type, [&]<class Format>(Format) {
    using Stored = typename Format::Stored;
    update<Stored>(partial, count, [other, op = reduction.op](Stored x, std::size_t i) {
      return apply<Format>(op, x, element<Stored>(other, i));
    });
  });
}

void Reducer::finish(std::byte* partial, std::size_t count) const {
  if (reduction.op != Op::avg) return;
  with_format(type, [&]<class Format>(Format) {
    using Stored = typename Format::Stored;
    if constexpr (!Format::floating) {
      using Wide = std::conditional_t<std::is_signed_v<Stored>, std::int64_t, std::uint64_t>;
      update<Stored>(partial, count, [&](Stored sum, std::size_t) {
        return static_cast<Stored>(Wide{sum} / static_cast<Wide>(rank_count));
      });
    }
  });
}

std::size_t size_of(Type type) {
  return with_format(type, []<class Format>(Format) { return sizeof(typename Format::Stored); });
}

}  // namespace stand_in
