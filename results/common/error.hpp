#pragma once

#include <stdexcept>

namespace ncclbench {

enum class ExitCode : int {
  passed = 0,
  failed = 1,      // an error finding or a failed verdict
  bad_input = 2,   // bad usage or input
  unfinished = 3,  // the run did not finish
};

/// The user asked for something that cannot be done. The message names the cause; the exit code is 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace ncclbench
