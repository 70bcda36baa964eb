#pragma once

#include <optional>
#include <vector>

#include "results/model/collective.hpp"
#include "results/model/row.hpp"
#include "results/readers/nccl_tests_row.hpp"

namespace ncclbench::readers {

struct Inference {
  std::optional<Collective> collective;
  std::optional<int> ranks;
};

/// What an nccl-tests table can only have been, given what is known of it. The evidence is the ratio of bus
/// to algorithm bandwidth, that of size to count, and which columns are filled. What stays ambiguous is
/// unset.
Inference infer_from_table(const std::vector<Row>& rows, const std::optional<TableLayout>& layout,
                           const Inference& known);

}  // namespace ncclbench::readers
