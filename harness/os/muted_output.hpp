#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "harness/os/unique_fd.hpp"

namespace ncclbench::os {

/// Discards what libraries print on descriptor 1 while it lives. The program's own text is not affected: see
/// `separate_standard_output`.
class MutedStandardOutput {
 public:
  explicit MutedStandardOutput(bool wanted)
      : saved_(wanted ? ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3) : -1) {
    if (saved_.get() >= 0) redirect_to(UniqueFd(::open("/dev/null", O_WRONLY | O_CLOEXEC)));
  }
  MutedStandardOutput(const MutedStandardOutput&) = delete;
  ~MutedStandardOutput() {
    if (saved_.get() >= 0) redirect_to(saved_);
  }

 private:
  static void redirect_to(const UniqueFd& target) {
    std::fflush(stdout);
    ::dup2(target.get(), STDOUT_FILENO);
  }

  UniqueFd saved_;
};

}  // namespace ncclbench::os
