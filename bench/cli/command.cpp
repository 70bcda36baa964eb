#include "bench/cli/command.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "harness/runtime/launcher_detection.hpp"
#include "results/common/messages.hpp"

namespace ncclbench::cli {

bool parse_arguments(CLI::App& app, const Invocation& invocation) {
  app.name(invocation.name);
  app.set_version_flag("--version", "ncclbench " NCCLBENCH_VERSION)->group(app.get_help_ptr()->get_group());
  bool verbose = false;
  app.add_flag("--verbose", verbose, "Say on standard error what is being done, and why")
      ->group(app.get_help_ptr()->get_group());
  app.get_formatter()->column_width(36);
  if (invocation.listed_options != nullptr) {
    for (const CLI::Option* option : app.get_options()) {
      if (option->get_group().empty() || option->get_lnames().empty()) continue;
      invocation.listed_options->push_back(
          {"--" + option->get_lnames().front(), option->get_items_expected_max() > 0});
    }
    return false;
  }
  try {
    app.parse(std::vector<std::string>(invocation.arguments.rbegin(), invocation.arguments.rend()));
    if (verbose && runtime::detect_launcher().rank == 0) enable_verbose_messages();
    return true;
  } catch (const CLI::Success& request) {
    if (runtime::detect_launcher().rank == 0) app.exit(request);
    return false;
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{} (see {} --help)", error.what(), invocation.name));
  }
}

}  // namespace ncclbench::cli
