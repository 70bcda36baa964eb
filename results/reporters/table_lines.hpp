#pragma once

#include <span>
#include <vector>

#include "results/model/row.hpp"

namespace ncclbench::reporters {

/// The two placements of one call, which a table shows side by side. One of them may be missing.
struct TableLine {
  const Row* out_of_place = nullptr;
  const Row* in_place = nullptr;

  const Row& either() const { return out_of_place != nullptr ? *out_of_place : *in_place; }
};

std::vector<TableLine> table_lines(std::span<const Row> rows);

}  // namespace ncclbench::reporters
