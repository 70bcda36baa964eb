#pragma once

#include <optional>
#include <string>

#include "bench/cli/command.hpp"
#include "harness/launcher/hostfile.hpp"
#include "results/common/argv.hpp"

namespace ncclbench::cli {

/// The options of the commands that start mpiexec themselves.
struct HostArguments {
  std::string file;
  std::string list;
  std::optional<int> ssh_port;
  std::optional<int> ranks;
  std::string mpiexec;

  void add_options(CLI::App& app);

  /// Only those that name the hosts.
  void add_host_options(CLI::App& app);

  bool names_hosts() const { return !file.empty() || !list.empty(); }

  /// With no hosts where none are named. Throws InputError.
  launcher::Hostfile read() const;
};

/// Takes "--" and what follows it off the arguments, and returns the latter.
Argv take_trailing_words(Invocation& invocation);

/// Throws InputError under a launcher, where each rank would start a job.
void refuse_under_launcher(const std::string& what);

}  // namespace ncclbench::cli
