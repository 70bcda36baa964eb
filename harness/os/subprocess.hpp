#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <stdexcept>
#include <string>

#include "results/common/argv.hpp"
#include "results/common/units.hpp"

namespace ncclbench::os {

struct ChildOptions {
  Seconds limit;
  std::optional<Seconds> silence;  // how long it may take to print anything at all
  std::string input;
  std::string log;                 // a file to add its standard error to, as it comes
  Seconds after_signal{0};         // how long it may go on after Ctrl-C, for what must be finished or undone
  std::function<bool()> unwanted;  // asked often; true stops it as its time limit would
  bool echoes = false;             // its output is passed on too, as it comes
};

struct ChildResult {
  int code = 0;  // as a shell gives it
  bool timed_out = false;
  std::string out;
  std::string err;  // the start and the end, where it is long

  bool succeeded() const { return code == 0 && !timed_out; }

  /// The last lines of its standard error, or else how it ended.
  std::string reason() const;
};

/// A signal has asked this process to end. See `catch_signals`.
class Interrupted : public std::runtime_error {
 public:
  explicit Interrupted(const std::string& signal) : std::runtime_error("stopped by " + signal) {}
};

/// Runs a command to its end, without a shell or a terminal, so that nothing can prompt. One that exceeds its
/// time limit is asked to stop, and then killed with its process group. Throws Interrupted, once the child
/// has ended.
ChildResult run_child(const Argv& command, const ChildOptions& options);

/// The wait status of a child once it has ended, or nothing where `gives_up` said so first.
std::optional<int> await_child(pid_t pid, const std::function<bool()>& gives_up);

/// The absolute path of a program as a shell would find it, or an empty string.
std::string find_program(const std::string& name);

}  // namespace ncclbench::os
