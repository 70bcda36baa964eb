#pragma once

#include <optional>
#include <string_view>

namespace ncclbench::readers {

// What launchers, container engines and log collectors put before a program's own text.

/// The length of the tags and timestamps that start a line.
std::size_t prefix_length(std::string_view line);

/// The rank that the first launcher tag of a prefix names.
std::optional<int> rank_in_prefix(std::string_view prefix);

/// The first tag such as "[1,0]<stdout>:" anywhere in the text, or an empty view.
std::string_view find_stream_tag(std::string_view text);

}  // namespace ncclbench::readers
