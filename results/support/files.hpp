#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace ncclbench {

/// The whole of a file, or nothing where it cannot be read.
std::optional<std::string> read_file(const std::filesystem::path& path);

/// Replaces a file atomically: a reader sees the old content or the new, whenever the writer dies.
/// "-" is standard output. A device or a pipe is written to, and a link is followed. Throws InputError.
void write_file(const std::filesystem::path& path, std::string_view content);

/// Whether `write_file` streams to this path, so that a second write adds to the first.
bool is_stream(const std::filesystem::path& path);

/// Throws the InputError that `write_file` would, and changes nothing.
void require_writable(const std::filesystem::path& path);

}  // namespace ncclbench
