#pragma once

#include "kernels/pattern.hpp"

namespace ncclbench::kernels {

void fill_on_host(const Pattern& pattern, Elements elements);

/// Adds the wrong elements to `found`, in which the first of `elements` has the place `first_place`.
void check_on_host(const Pattern& pattern, Elements elements, std::uint64_t first_place, Mismatches& found);

}  // namespace ncclbench::kernels
