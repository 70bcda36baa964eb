#pragma once

#include <string>

namespace ncclbench {

/// Turns the signals that ask for an end into a flag, and ignores SIGPIPE, which a dead peer would raise.
/// A second Ctrl-C ends the process at once.
void catch_signals();

/// "SIGTERM", or an empty string.
std::string caught_signal();

/// Aborting a library under a thread that is still inside it may crash. From here on that gives exit code 3.
void exit_on_crash();

}  // namespace ncclbench
