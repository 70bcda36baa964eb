#pragma once

#include <optional>

#include "bench/matrix/matrix.hpp"

namespace ncclbench::matrix {

inline const RunConfig default_config{.name = "default"};

/// `matrix --auto`: measures the default, each network, and then each tuning on the best of those. Returns
/// the winner, or nothing where no configuration ran well. Throws Interrupted.
std::optional<RunConfig> search_settings(Matrix& matrix);

}  // namespace ncclbench::matrix
