#pragma once

#include <string>
#include <vector>

namespace ncclbench {

/// "0-3,7".
std::string format_numbers(std::vector<int> numbers);

/// "rank 3", "ranks 0-3,7".
std::string format_ranks(const std::vector<int>& ranks);

/// Host names as Slurm writes them: "login,n[001-512,600]".
std::string format_hosts(const std::vector<std::string>& hosts);

}  // namespace ncclbench
