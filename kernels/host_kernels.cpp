#include "kernels/host_kernels.hpp"

#include <algorithm>

#include "kernels/element.hpp"

// One binary runs on any x86-64 and uses the widest vectors that it finds there.
#if defined(__x86_64__) && !defined(__clang__) && !defined(NCCLBENCH_NO_CLONES)
#define NCCLBENCH_CLONED [[gnu::target_clones("avx512f", "avx2", "default")]]
#else
#define NCCLBENCH_CLONED
#endif

namespace ncclbench::kernels {
namespace {

// The pattern is passed by value: the compiler can then tell that no store changes it.

template <class E>
NCCLBENCH_CLONED void fill_run(Pattern pattern, typename E::Bits* data, std::uint32_t position,
                               std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) data[i] = E::at(pattern, position++);
}

template <class E>
NCCLBENCH_CLONED std::uint32_t count_wrong(Pattern pattern, const typename E::Bits* data,
                                           std::uint32_t position, std::size_t count) {
  std::uint32_t wrong = 0;
  for (std::size_t i = 0; i < count; ++i) wrong += E::is_wrong(pattern, position++, data[i]) ? 1U : 0U;
  return wrong;
}

/// Cuts the elements into runs of consecutive positions, and calls `work(start, position, count)` for each.
template <class Work>
void for_each_run(const Elements& elements, Work&& work) {
  constexpr std::uint64_t longest = 1 << 16;
  for (std::uint64_t start = 0; start < elements.count;) {
    const std::uint64_t index = elements.first_index + start;
    const std::uint64_t count = std::min(elements.count - start, longest - index % longest);
    work(start, position_of(index), count);
    start += count;
  }
}

}  // namespace

void fill_on_host(const Pattern& pattern, Elements elements) {
  visit_element(pattern, [&]<class E>(E /*tag*/) {
    auto* data = static_cast<typename E::Bits*>(elements.data);
    for_each_run(elements, [&](std::uint64_t start, std::uint32_t position, std::size_t count) {
      fill_run<E>(pattern, data + start, position, count);
    });
  });
}

void check_on_host(const Pattern& pattern, Elements elements, std::uint64_t first_place, Mismatches& found) {
  visit_element(pattern, [&]<class E>(E /*tag*/) {
    const auto* data = static_cast<const typename E::Bits*>(elements.data);
    for_each_run(elements, [&](std::uint64_t start, std::uint32_t position, std::size_t count) {
      const std::uint32_t wrong = count_wrong<E>(pattern, data + start, position, count);
      found.count += wrong;
      if (wrong == 0 || found.first < first_place + start) return;
      while (!E::is_wrong(pattern, position++, data[start])) ++start;
      found.first = std::min(found.first, first_place + start);
    });
  });
}

}  // namespace ncclbench::kernels
