#pragma once

#include <map>
#include <string>
#include <vector>

#include "results/launch/launch_line.hpp"

namespace ncclbench {

/// What a launch needs of every host.
struct Needs {
  Words command;        // the program as typed, and its arguments
  std::string program;  // its path on the launching host
  bool is_ncclbench = false;
  std::string script;              // the file that an interpreter is given
  std::string folder;              // the working one
  std::string ncclbench;           // this program's path
  Settings inherited;              // variables whose values stay out of reports and commands, such as PATH
  Words addresses;                 // the launching host's, each with its prefix length
  int port = 0;                    // on which it listens for the call back
  bool prefix_is_default = false;  // this mpiexec tells the other hosts where it is installed
};

/// What came of logging in to a host as mpiexec would.
struct Login {
  ListedHost host;
  bool is_local = false;
  std::string unresolved;  // why its name leads nowhere
  std::string refusal;     // what ssh said instead of letting the script run
  std::multimap<std::string, std::string> answers;

  bool succeeded() const { return unresolved.empty() && refusal.empty(); }
  std::string answer(const std::string& key) const;
  Words all(const std::string& key) const;
};

/// A script for any POSIX shell that looks for all that is needed. It changes nothing.
std::string login_script(const LaunchLine& line, const Needs& needs, bool is_local);

/// A script that runs each command, all at once, and answers `hop` with the name and the error if it fails.
std::string hop_script(const std::map<std::string, Words>& commands);

/// The answers in a script's output, among whatever a login prints. The last one's key is `end`.
std::multimap<std::string, std::string> read_answers(std::string_view output);

}  // namespace ncclbench
