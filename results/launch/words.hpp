#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ncclbench {

/// A command, one word an argument. It becomes text for a shell only through `shell_line`.
using Words = std::vector<std::string>;

inline Words& operator+=(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

inline Words operator+(Words words, const Words& more) {
  words += more;
  return words;
}

std::string shell_line(const Words& words);

/// "; did you mean 'slots'?", or the whole list where nothing is near.
std::string suggest(std::string_view unknown, const std::vector<std::string_view>& known);

}  // namespace ncclbench
