#pragma once

#include <string>
#include <vector>

#include "results/common/argv.hpp"
#include "results/common/error.hpp"

namespace CLI {
class App;
}

namespace ncclbench::cli {

struct Invocation {
  std::vector<std::string> words;      // the whole command line
  std::string name;                    // "ncclbench compare", or a link's name
  std::vector<std::string> arguments;  // what follows the name
  std::vector<CommandOption>* listed_options =
      nullptr;  // where set, the command only lists its options there
};

/// Parses the arguments into the options bound to `app`. Returns false where it has answered --help or
/// --version, so that nothing is left to do. Throws InputError.
bool parse_arguments(CLI::App& app, const Invocation& invocation);

std::string list_commands();

/// The options that a command shows in its --help.
std::vector<CommandOption> options_of_command(const std::string& name);

// Each of these has a file of its own.
ExitCode run_command(const Invocation& invocation);
ExitCode doctor_command(const Invocation& invocation);
ExitCode accept_command(const Invocation& invocation);
ExitCode group_member_command(const Invocation& invocation);
ExitCode replay_command(const Invocation& invocation);
ExitCode matrix_command(const Invocation& invocation);
ExitCode compare_command(const Invocation& invocation);
ExitCode explain_command(const Invocation& invocation);
ExitCode inspect_command(const Invocation& invocation);
ExitCode report_command(const Invocation& invocation);
ExitCode train_command(const Invocation& invocation);

}  // namespace ncclbench::cli
