#pragma once

#include <fmt/format.h>

#include <random>
#include <string>

namespace ncclbench::bootstrap {

inline std::string random_hex(std::size_t digits) {
  std::random_device source;
  std::string text;
  while (text.size() < digits) text += fmt::format("{:08x}", source());
  return text.substr(0, digits);
}

/// How a job's processes authenticate each other. The listening process sends its banner first, so the token
/// is only ever sent to the process that was meant, even where an address leads somewhere else.
struct Credentials {
  std::string job;    // public
  std::string token;  // secret: shared through the launcher, and never written anywhere

  static Credentials fresh() { return {random_hex(16), random_hex(32)}; }

  std::string banner(int process) const { return fmt::format("ncclbench {} {:010}\n", job, process); }
  std::string auth_token(int process) const { return fmt::format("{}{:010}", token, process); }
};

}  // namespace ncclbench::bootstrap
