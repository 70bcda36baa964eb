#pragma once

#include <filesystem>
#include <optional>

#include "results/model/host.hpp"

namespace ncclbench::inventory {

/// The container that this process runs in, by the marks that runtimes leave in the environment and under
/// `root`.
std::optional<Container> describe_container(const Host& host, const std::filesystem::path& root);

}  // namespace ncclbench::inventory
