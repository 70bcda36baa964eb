#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <utility>

#include "bench/cli/host_options.hpp"
#include "bench/cli/job_options.hpp"
#include "bench/cli/number_option.hpp"
#include "bench/matrix/matrix.hpp"
#include "bench/matrix/ranking.hpp"
#include "bench/matrix/search.hpp"
#include "harness/launcher/host_probe.hpp"
#include "harness/launcher/mpiexec.hpp"
#include "harness/os/process_tree.hpp"
#include "harness/os/signals.hpp"
#include "results/common/files.hpp"
#include "results/common/secrets.hpp"
#include "results/common/text.hpp"
#include "results/reporters/formats.hpp"

namespace ncclbench::cli {
namespace {

struct MatrixArguments {
  std::string plan;
  bool automatic = false;
  std::filesystem::path dir;
  bool dry_run = false;
  std::optional<int> repeats;
  std::optional<int> time_limit_s;
  std::string json_file;
  bool strict = false;
  HostArguments hosts;
  Argv run_flags;

  std::FILE* screen() const { return screen_beside(json_file); }
};

void add_matrix_options(CLI::App& app, MatrixArguments& arguments) {
  CLI::Option* plan = app.add_option("PLAN", arguments.plan, "The configurations, in TOML")->type_name("");
  app.add_flag("--auto", arguments.automatic, "No plan: try each network and the settings known to matter")
      ->excludes(plan);
  app.add_option("--out", arguments.dir, "For the reports, logs and comparison; a rerun resumes")
      ->type_name("DIR");
  app.add_flag("--dry-run", arguments.dry_run, "Print the commands for each configuration, and run nothing");
  add_number(app, "--repeats", arguments.repeats, 1, 1000, "Launches of each configuration (3)");
  add_number(app, "--time-limit", arguments.time_limit_s, 1, 1'000'000, "The time limit of one launch (1800)")
      ->type_name("SECONDS");
  app.add_option("--json", arguments.json_file, "Write the comparison here too; - is standard output")
      ->type_name("FILE");
  app.add_flag("--strict", arguments.strict, "Exit 1 on a warning too");
  arguments.hosts.add_options(app);
  app.footer(R"(What follows -- is given to every run; `replay TRACE` there replays it instead.

Examples:
  ncclbench matrix networks.toml --hostfile hosts --out networks
  ncclbench matrix --auto --hostfile hosts --out tuning -- -b 1M -e 1G
)");
}

matrix::MatrixPlan plan_from(const MatrixArguments& arguments) {
  if (arguments.plan.empty() && !arguments.automatic) throw InputError("give a plan, or --auto");
  if (arguments.automatic && !arguments.hosts.names_hosts())
    throw InputError("--auto needs --hostfile or -H");
  if (arguments.dir.empty() && !arguments.dry_run)
    throw InputError("--out must name a directory for the results");
  if (!arguments.json_file.empty()) require_writable(arguments.json_file);

  // Dead networks are tried too, and each would be waited for a minute.
  matrix::MatrixPlan plan = arguments.automatic ? matrix::MatrixPlan{.hostfile = arguments.hosts.read(),
                                                                     .arguments = {"-T", "15"},
                                                                     .configs = {matrix::default_config}}
                                                : matrix::read_plan(arguments.plan, arguments.hosts.read());
  plan.arguments += arguments.run_flags;
  plan.repeats = arguments.repeats.value_or(plan.repeats);
  if (arguments.time_limit_s) plan.time_limit = Seconds(*arguments.time_limit_s);
  if (arguments.hosts.ssh_port) plan.hostfile.use_port(*arguments.hosts.ssh_port);
  if (arguments.hosts.ranks) plan.ranks = arguments.hosts.ranks;
  if (!arguments.hosts.mpiexec.empty()) plan.mpiexec = arguments.hosts.mpiexec;
  return plan;
}

/// Where every rank runs in a container, this host needs no mpiexec.
launcher::MpiexecCommand line_for(const matrix::MatrixPlan& plan) {
  const auto is_contained = [](const matrix::RunConfig& config) { return !config.container.image.empty(); };
  launcher::MpiexecCommand line =
      std::ranges::all_of(plan.configs, is_contained)
          ? launcher::MpiexecCommand{.hostfile = plan.hostfile, .variables = launcher::callers_settings()}
          : launcher::initial_mpiexec_command(plan.mpiexec, plan.hostfile);
  line.ranks = plan.ranks;
  line.tree_spawn = plan.hostfile.hosts.size() <= 2;  // nothing says that the hosts can log in to each other
  return line;
}

compare::Recommendation recommend(const matrix::Matrix& matrix, const matrix::RunConfig& winner,
                                  const MatrixArguments& arguments) {
  const launcher::MpiexecCommand line = matrix.line_of(winner);
  compare::Recommendation recommendation{
      .label = winner.name,
      .reason = matrix::reason_for_winner(matrix.runs_of(winner), matrix.runs_of(matrix::default_config)),
      .settings = winner.variables,
      .launch_line = shell_line(without_secrets(line.command(Argv{os::own_program()} + arguments.run_flags))),
  };
  recommendation.nccl_conf = matrix::nccl_conf_text(line.variables, recommendation.reason);
  recommendation.size_bands = matrix::faster_size_bands(matrix.runs());
  return recommendation;
}

ExitCode conclude_matrix(const compare::Comparison& comparison, const MatrixArguments& arguments) {
  const auto render = [](const compare::Comparison& what, const char* format,
                         reporters::Color color = reporters::Color::off) {
    return reporters::choose_format(format).of_comparison(what, color);
  };
  const std::optional<compare::Recommendation>& best = comparison.recommendation;
  const std::filesystem::path page = arguments.dir / "comparison.html";
  const std::filesystem::path conf = std::filesystem::absolute(arguments.dir / "nccl.conf");
  const auto write = [&] {
    const std::string json = render(comparison, "json");
    write_file(arguments.dir / "comparison.json", json);
    write_file(page, render(comparison, "html"));
    if (!arguments.json_file.empty()) write_file(arguments.json_file, json);
    if (best) write_file(conf, best->nccl_conf);
  };
  write_and_show(write, [&] {
    // The recommendation comes last, and is not wrapped as a page's text is, so that it can be pasted.
    compare::Comparison figures = comparison;
    figures.recommendation.reset();
    std::FILE* const screen = arguments.screen();
    print(screen, fmt::format("\n{}\nThe charts are in {}\n",
                              render(figures, "text", reporters::color_for(screen)), page.string()));
    if (!best) return;
    for (const compare::SizeBand& band : best->size_bands)
      print(screen, fmt::format("by size: {}\n", printable(band.text)));
    print(screen, fmt::format("\n{}\n  {}\n\nFor any NCCL job, with NCCL_CONF_FILE={}\n{}", best->reason,
                              best->launch_line, conf.string(), best->nccl_conf));
  });
  return fails(comparison.findings, arguments.strict) ? ExitCode::failed : ExitCode::passed;
}

ExitCode measure_matrix(matrix::Matrix& matrix, const MatrixArguments& arguments) {
  matrix.open();
  std::optional<matrix::RunConfig> winner;
  try {
    if (arguments.automatic) {
      winner = matrix::search_settings(matrix);
    } else {
      matrix.measure(matrix.plan().configs, matrix.plan().repeats);
    }
  } catch (const os::Interrupted& stop) {
    print(arguments.screen(), "stopped\n");
    if (!matrix.runs().empty()) conclude_matrix(matrix::compare_matrix(matrix.runs()), arguments);
    throw std::runtime_error(fmt::format("{}; run the same command again to resume", stop.what()));
  }
  compare::Comparison comparison = matrix::compare_matrix(matrix.runs());
  if (winner)
    matrix::apply_recommendation(comparison, recommend(matrix, *winner, arguments),
                                 matrix::default_config.name);
  return conclude_matrix(comparison, arguments);
}

}  // namespace

ExitCode matrix_command(const Invocation& invocation) {
  CLI::App app("Runs several configurations in turn, and compares them.");
  MatrixArguments arguments;
  add_matrix_options(app, arguments);
  Invocation own = invocation;
  arguments.run_flags = take_trailing_words(own);
  if (!parse_arguments(app, own)) return ExitCode::passed;
  refuse_under_launcher("matrix");
  const matrix::MatrixPlan plan = plan_from(arguments);

  os::catch_signals();
  launcher::MpiexecCommand line = line_for(plan);
  if (arguments.automatic && !arguments.dry_run) {
    line.tree_spawn = true;  // unless the check finds otherwise
    const launcher::CheckedLaunch checked = launcher::check_launch(line, {}, Seconds(5));
    print(arguments.screen(),
          reporters::render_findings(checked.report.findings, reporters::color_for(arguments.screen())));
    if (has_severity(checked.report.findings, Severity::error)) return ExitCode::failed;
    line = checked.line;
  }
  matrix::Matrix matrix(plan, line, arguments.dir.empty() ? "." : arguments.dir,
                        [&](const std::string& progress) { print(arguments.screen(), progress); });
  // Before any launch, so that a configuration which cannot be turned into commands costs no time.
  std::string commands;
  for (const matrix::RunConfig& config : plan.configs)
    commands += fmt::format("# {}\n{}\n", config.name, matrix.commands_of(config));
  if (!arguments.dry_run) return measure_matrix(matrix, arguments);
  if (!matrix.own_hostfile().empty())
    commands += fmt::format("# A dry run does not write {}, which a real one makes from your hosts.\n",
                            printable(matrix.own_hostfile()));
  print_result(stdout,
               commands + (arguments.automatic ? "# The others depend on what this launch finds.\n" : ""));
  return ExitCode::passed;
}

}  // namespace ncclbench::cli
