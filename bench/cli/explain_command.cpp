#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <unistd.h>

#include "bench/cli/output.hpp"
#include "results/common/files.hpp"
#include "results/common/secrets.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/rule_registry.hpp"
#include "results/logs/explain.hpp"
#include "results/logs/rule_pages.hpp"

namespace ncclbench::cli {
namespace {

/// The rule that an argument names, unless a file has that name. Throws for what can only be a misspelled id.
const diagnose::Rule* rule_asked_for(const std::string& argument) {
  std::error_code ignored;
  if (std::filesystem::exists(argument, ignored)) return nullptr;
  const diagnose::Rule* rule = diagnose::find_rule(argument);
  const std::string group = argument.substr(0, argument.find('.')) + ".";
  const auto in_group = [&](const diagnose::Rule& other) { return other.id.starts_with(group); };
  if (rule == nullptr &&
      std::any_of(diagnose::rule_registry().begin(), diagnose::rule_registry().end(), in_group))
    throw InputError(argument + " is neither a file nor a finding (see ncclbench explain --list)");
  return rule;
}

}  // namespace

ExitCode explain_command(const Invocation& invocation) {
  CLI::App app(
      "Names the root cause in the logs of any failed or slow job, and in its Flight Recorder dumps, RAS "
      "reports and py-spy stacks.");
  std::vector<std::string> inputs;
  Output output;
  bool list = false;
  bool markdown = false;
  auto* logs =
      app.add_option(
             "LOG", inputs,
             "One job's files, gzipped or not, or directories; - for standard input. Or a finding's id")
          ->type_name("");
  output.add_options(app);
  auto* lists = app.add_flag("--list", list, "List every finding's id")
                    ->excludes(logs)
                    ->excludes("--json", "--format", "--output");
  app.add_flag("--markdown", markdown, "With --list: every finding's page")->needs(lists);
  app.add_flag("--strict")->description("Fail on a warning, which this command always does");
  app.footer(
      "Examples:\n"
      "  ncclbench explain slurm-1234.out\n"
      "  ncclbench explain logs/ dumps/ -o hang.html\n"
      "  kubectl logs --prefix --tail=-1 -l job-name=train | ncclbench explain\n"
      "  ncclbench explain rdma.memlock");
  if (!parse_arguments(app, invocation)) return ExitCode::passed;

  const diagnose::Rule* rule = inputs.size() == 1 ? rule_asked_for(inputs.front()) : nullptr;
  if (list || rule != nullptr) {
    write_file("-", rule != nullptr ? logs::render_rule_page(*rule)
                    : markdown      ? logs::render_rule_manual()
                                    : logs::render_rule_list());
    return ExitCode::passed;
  }
  if (inputs.empty()) inputs = {"-"};
  if (has(inputs, "-") && ::isatty(STDIN_FILENO) != 0)
    fmt::print(stderr, "Paste the log, then press Ctrl-D.\n");
  output.check(inputs);

  Report report = logs::explain_logs({inputs.begin(), inputs.end()});
  report.command = without_secrets(invocation.words);
  output.write({report});
  return has_severity(report.findings, Severity::warning) ? ExitCode::failed : ExitCode::passed;
}

}  // namespace ncclbench::cli
