#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/launcher/mpiexec_command.hpp"

namespace ncclbench::launcher {

/// What a launch needs of every host.
struct LaunchRequirements {
  Argv command;         // the program as typed, and its arguments
  std::string program;  // its path on the launching host
  bool is_ncclbench = false;
  std::string script;              // the file that an interpreter is given
  std::string dir;                 // the working one
  std::string ncclbench;           // this program's path
  Settings inherited;              // variables whose values stay out of reports and commands, such as PATH
  Argv addresses;                  // the launching host's, each with its prefix length
  int port = 0;                    // on which it listens for the daemons to connect back
  bool prefix_is_default = false;  // this mpiexec tells the other hosts where it is installed
};

/// What came of logging in to a host as mpiexec would.
struct SshProbeResult {
  ListedHost host;
  bool is_local = false;
  std::string unresolved;   // why its name does not resolve
  std::string usage_error;  // what ssh said instead of letting the script run
  std::multimap<std::string, std::string> answers;

  bool succeeded() const { return unresolved.empty() && usage_error.empty(); }
  std::string answer(const std::string& key) const;
  Argv all(const std::string& key) const;
};

/// A script for any POSIX shell that looks for all that is needed. It changes nothing.
std::string ssh_probe_script(const MpiexecCommand& line, const LaunchRequirements& needs, bool is_local);

/// A script that runs each command, all at once, and answers `hop` with the name and the error if it fails.
std::string hop_script(const std::map<std::string, Argv>& commands);

/// The answers in a script's output, among whatever a login prints. The last one's key is `end`.
std::multimap<std::string, std::string> read_answers(std::string_view output);

}  // namespace ncclbench::launcher
