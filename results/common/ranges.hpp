#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ncclbench {

/// "0-3,7".
std::string format_numbers(std::vector<int> numbers);

/// The inverse of `format_numbers`. Empty where the text is anything else, or has over a million numbers.
std::vector<int> parse_numbers(std::string_view text);

/// "rank 3", "ranks 0-3,7".
std::string format_ranks(const std::vector<int>& ranks);

/// Host names as Slurm writes them: "login,n[001-512,600]".
std::string format_hosts(const std::vector<std::string>& hosts);

/// The inverse of `format_hosts`, in the order of the text. Empty where `parse_numbers` would be.
/// Also empty where the names would take more than 16 MiB together.
std::vector<std::string> parse_host_list(std::string_view text);

}  // namespace ncclbench
