#include "bench/cli/host_options.hpp"

#include <CLI/CLI.hpp>

#include "bench/cli/number_option.hpp"
#include "harness/runtime/launcher_detection.hpp"

namespace ncclbench::cli {

void HostArguments::add_host_options(CLI::App& app) {
  const auto not_empty = [](const std::string& value) { return value.empty() ? "it is empty" : ""; };
  app.option_defaults()->take_last()->group("Hosts");
  CLI::Option* hostfile = app.add_option("--hostfile", file, "In Open MPI's, MPICH's or Horovod's form")
                              ->check(not_empty)
                              ->type_name("FILE");
  app.add_option("-H,--host", list, "Or a list: a:8,b:8")
      ->check(not_empty)
      ->type_name("LIST")
      ->excludes(hostfile);
  add_number(app, "-p,--ssh-port", ssh_port, 1, 65535, "For hosts that have no port in the list")
      ->type_name("PORT");
}

void HostArguments::add_options(CLI::App& app) {
  add_host_options(app);
  add_number(app, "--np", ranks, 1, 1 << 24, "Ranks (default: one per slot)");
  app.add_option("--mpiexec", mpiexec, "The launcher (default: mpiexec on PATH)")->type_name("PATH");
}

launcher::Hostfile HostArguments::read() const {
  if (!names_hosts()) return {};
  launcher::Hostfile hostfile =
      file.empty() ? launcher::parse_hosts(list, "-H") : launcher::read_hostfile(file);
  if (ssh_port) hostfile.use_port(*ssh_port);
  return hostfile;
}

Argv take_trailing_words(Invocation& invocation) {
  Argv& arguments = invocation.arguments;
  const auto mark = std::ranges::find(arguments, "--");
  Argv trailing(mark == arguments.end() ? mark : mark + 1, arguments.end());
  arguments.erase(mark, arguments.end());
  // People type it as they do for mpiexec and horovodrun.
  std::ranges::replace(arguments, std::string("-np"), std::string("--np"));
  return trailing;
}

void refuse_under_launcher(const std::string& what) {
  if (runtime::detect_launcher().size > 1)
    throw InputError(what + " starts mpiexec itself: run it without a launcher");
}

}  // namespace ncclbench::cli
