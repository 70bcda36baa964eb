#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ncclbench {

/// A command, one word an argument. It becomes text for a shell only through `shell_line`.
using Argv = std::vector<std::string>;

inline Argv& operator+=(Argv& words, const Argv& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

inline Argv operator+(Argv words, const Argv& more) {
  words += more;
  return words;
}

std::string shell_line(const Argv& words);

/// "; did you mean 'slots'?", or the whole list where nothing is near.
std::string suggest(std::string_view unknown, const std::vector<std::string_view>& known);

/// An option of one of the program's commands.
struct CommandOption {
  std::string flag;  // such as "--minbytes"
  bool takes_value = false;
};

}  // namespace ncclbench
