#pragma once

#include <optional>

#include "harness/matrix/matrix.hpp"

namespace ncclbench {

inline const Recipe default_recipe{.name = "default"};

/// `matrix --auto`: measures the default, each network, and then each tuning on the best of those. Returns
/// the winner, or nothing where no configuration ran well. Throws Interrupted.
std::optional<Recipe> search_settings(Matrix& matrix);

}  // namespace ncclbench
