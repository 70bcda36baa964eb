#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cmath>
#include <cstring>
#include <random>

#include "kernels/host_kernels.hpp"
#include "kernels/packets.hpp"
#include "results/common/names.hpp"

namespace ncclbench::kernels {
namespace {

/// A buffer that is read with arithmetic of its own, in long double, which holds every 64-bit integer.
struct Values {
  NumberFormat format;
  std::vector<std::uint8_t> bytes;

  Values(Datatype type, const Pattern& pattern, std::size_t count, std::uint64_t first = 0)
      : format(format_of(type)), bytes(count * format.bytes) {
    fill_on_host(pattern, {bytes.data(), count, first});
  }

  long double operator[](std::size_t index) const {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes[index * format.bytes], format.bytes);
    const bool negative = format.is_signed && (bits >> (8 * format.bytes - 1)) != 0;
    if (!format.is_floating()) return bits - (negative ? std::ldexp(1.0L, 8 * format.bytes) : 0);
    const int m = format.mantissa_bits();
    const auto exponent = static_cast<int>(bits >> m & ((1 << format.exponent_bits) - 1));
    const std::uint64_t mantissa = (bits & ((1ULL << m) - 1)) + (exponent > 0 ? 1ULL << m : 0);
    return (negative ? -1 : 1) *
           std::ldexp(1.0L * mantissa, std::max(exponent, 1) - format.exponent_bias() - m);
  }

  Mismatches check(const Pattern& pattern) {
    Mismatches found;
    check_on_host(pattern, {bytes.data(), bytes.size() / format.bytes, 0}, 0, found);
    return found;
  }
};

long double last_place(NumberFormat format, long double value) {
  return std::ldexp(1.0L, std::max(value == 0 ? -9999 : std::ilogb(value), 1 - format.exponent_bias()) -
                              format.mantissa_bits());
}

long double rounded(NumberFormat format, long double value) {
  return std::nearbyint(value / last_place(format, value)) * last_place(format, value);
}

bool is_exact(NumberFormat format, long double value) {
  if (!format.is_floating()) return std::abs(value) < std::ldexp(1.0L, 8 * format.bytes - format.is_signed);
  return rounded(format, value) == value && std::abs(value) < std::ldexp(2.0L, format.exponent_bias());
}

/// Reduces one index in a random order, and holds every partial result and the last against the pattern.
void reduce_and_compare(const Reduction& reduction, std::uint64_t index) {
  const auto [type, op, ranks, seed] = reduction;
  const NumberFormat format = format_of(type);
  std::vector<long double> inputs;
  for (int rank = 0; rank < ranks; ++rank) {
    long double input = Values(type, reduction_input(reduction, rank), 1, index)[0];
    if (op == Op::mulsum) {
      Values scalar(type, {.bytes = format.bytes}, 1);
      const std::uint64_t bits = mulsum_scalar_bits(type, rank);
      std::memcpy(scalar.bytes.data(), &bits, format.bytes);
      input *= scalar[0];
    }
    if (op == Op::avg && format.is_floating()) input = rounded(format, input * rounded(format, 1.0L / ranks));
    inputs.push_back(input);
  }
  std::shuffle(inputs.begin(), inputs.end(), std::mt19937(seed));

  long double result = inputs[0];
  for (int rank = 1; rank < ranks; ++rank) {
    const long double next = inputs[rank];
    result = op == Op::prod  ? result * next
             : op == Op::max ? std::max(result, next)
             : op == Op::min ? std::min(result, next)
                             : result + next;
    RC_ASSERT(is_exact(format, result));
  }
  if (op == Op::avg && !format.is_floating()) result = std::floor(result / ranks);
  const long double allowed = op == Op::avg && format.is_floating() ? last_place(format, result) : 0;
  RC_ASSERT(std::abs(Values(type, reduction_result(reduction), 1, index)[0] - result) <= allowed);
}

TEST(Pattern, NoPartialResultRoundsOrOverflows) {
  EXPECT_TRUE(rc::check([](std::uint32_t seed, std::uint64_t index) {
    const int ranks = *rc::gen::oneOf(rc::gen::inRange(1, 12), rc::gen::inRange(1, 300));
    for (const Datatype type : all_of<Datatype>()) {
      for (const Op op : all_of<Op>()) reduce_and_compare({type, op, ranks, seed}, index);
    }
  }));
}

TEST(Pattern, HoldsAtTheRankCountsOfTheLargestJobs) {
  for (const Datatype type : {Datatype::float32, Datatype::half, Datatype::f8e4m3, Datatype::int32}) {
    EXPECT_NO_THROW(reduce_and_compare({type, Op::sum, 70'001, 5}, 1ULL << 33)) << name(type);
    EXPECT_NO_THROW(reduce_and_compare({type, Op::avg, 16'384, 6}, 7)) << name(type);
  }
}

TEST(Pattern, EveryRankGetsATurnInANarrowType) {
  for (int rank = 0; rank < 64; ++rank) {
    const Values input(Datatype::f8e5m2, reduction_input({Datatype::f8e5m2, Op::sum, 64, 1}, rank), 128);
    EXPECT_LT(std::count(input.bytes.begin(), input.bytes.end(), 0), 128) << rank;
  }
}

std::vector<Pattern> outputs_of(Datatype type, std::uint32_t seed) {
  std::vector<Pattern> patterns{data_of_rank(type, seed, 3)};
  for (const Op op : {Op::sum, Op::prod, Op::max, Op::min, Op::mulsum}) {
    patterns.push_back(reduction_result({type, op, 7, seed}));
  }
  return patterns;
}

TEST(Pattern, OneFlippedSwappedStaleOrUnwrittenElementIsCaught) {
  EXPECT_TRUE(rc::check([](std::uint32_t seed) {
    const Datatype type = *rc::gen::elementOf(all_of<Datatype>());
    const std::size_t size = size_of(type);
    const std::size_t place = *rc::gen::inRange(0, 199);
    const std::size_t which = *rc::gen::inRange(0, 6);
    const Pattern pattern = outputs_of(type, seed)[which];
    Values good(type, pattern, 200);
    RC_ASSERT(good.check(pattern).count == 0U);

    Values flipped = good;
    flipped.bytes[place * size + seed % size] ^= 1 << seed % 7;
    RC_ASSERT(flipped.check(pattern).count == 1U && flipped.check(pattern).first == place);

    Values swapped = good;
    std::swap_ranges(&swapped.bytes[place * size], &swapped.bytes[(place + 1) * size],
                     &swapped.bytes[(place + 1) * size]);
    RC_ASSERT(swapped.check(pattern).count == 2U);
    RC_ASSERT(Values(type, outputs_of(type, seed - 1)[which], 200).check(pattern).count == 200U);
    RC_ASSERT(Values(type, poison_for(pattern), 200).check(pattern).count == 200U);
  }));
}

TEST(Pattern, AFloatingAverageMayBeTwoPlacesOffAndNoMore) {
  const Pattern pattern = reduction_result({Datatype::float32, Op::avg, 3, 1});
  std::vector<std::uint32_t> bits(4);
  fill_on_host(pattern, {bits.data(), 4, 0});
  bits = {bits[0] + 2, bits[1] - 2, bits[2] + 3, bits[3] - 3};
  Mismatches found;
  check_on_host(pattern, {bits.data(), 4, 0}, 100, found);
  EXPECT_EQ(found.count, 2U);
  EXPECT_EQ(found.first, 102U);
}

TEST(Pattern, AnAverageMayUseAWiderReciprocalThanItsType) {
  for (const int ranks : {208, 304, 500, 1000}) {
    const Pattern expected = reduction_result({Datatype::f8e4m3, Op::avg, ranks, 1});
    Pattern wider = expected;
    wider.scale = 2.0 / ranks;  // two ranks contribute
    EXPECT_EQ(Values(Datatype::f8e4m3, wider, 200).check(expected).count, 0U) << ranks;
    wider.scale /= 4;
    EXPECT_GT(Values(Datatype::f8e4m3, wider, 200).check(expected).count, 100U) << ranks;
  }
}

TEST(Packets, AGridRunOnTheHostEqualsTheHostKernelAtAnyAlignment) {
  EXPECT_TRUE(rc::check([](std::uint32_t seed) {
    const Datatype type = *rc::gen::elementOf(all_of<Datatype>());
    const Pattern pattern = reduction_input({type, *rc::gen::elementOf(all_of<Op>()), 5, seed}, 2);
    const std::size_t count = *rc::gen::inRange(1, 2000);
    const std::size_t start = *rc::gen::inRange(0, 16) * size_of(type);
    const std::uint64_t first = (1ULL << 32) - count / 2;
    std::vector<std::uint8_t> expected(start + count * size_of(type) + 16);
    std::vector<std::uint8_t> actual = expected;
    fill_on_host(pattern, {&expected[start], count, first});

    visit_element(pattern, [&]<class E>(E /*tag*/) {
      const Elements elements{&actual[start], count, first};
      for (std::uint64_t thread = 0; thread < 32; ++thread) fill_share<E>(pattern, elements, {thread, 32});
      RC_ASSERT(actual == expected);
      actual[start + seed % count * size_of(type)] ^= 1;
      std::vector<std::uint64_t> wrong;
      for (std::uint64_t thread = 0; thread < 32; ++thread) {
        const Mismatches found = check_share<E>(pattern, elements, {thread, 32});
        wrong.insert(wrong.end(), found.count, found.first);
      }
      RC_ASSERT(wrong == std::vector<std::uint64_t>{seed % count});
    });
  }));
}

}  // namespace
}  // namespace ncclbench::kernels
