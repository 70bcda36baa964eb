#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ncclbench::inventory {

/// A one-line file without its line end. Empty where it cannot be read.
std::string read_attribute(const std::filesystem::path& path);

/// The names in a directory, with mlx5_2 before mlx5_10.
std::vector<std::string> list_names(const std::filesystem::path& dir);

}  // namespace ncclbench::inventory
