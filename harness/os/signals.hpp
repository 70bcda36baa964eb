#pragma once

#include <string>

namespace ncclbench::os {

/// Turns the signals that ask for an end into a flag, and ignores SIGPIPE, which a dead peer would raise.
/// A second Ctrl-C ends the process at once, unless its parent passes signals on, so that it gets each twice.
void catch_signals(bool second_interrupt_exits = true);

/// The latest of those signals, or 0.
int caught_signal_number();

/// "SIGTERM", or an empty string.
std::string caught_signal();

/// Aborting a library under a thread that is blocked inside it may crash. From here on a thread that crashes
/// only stops, so that the verdict still gets out.
void suspend_on_crash();

}  // namespace ncclbench::os
