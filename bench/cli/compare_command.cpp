#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "bench/cli/option_values.hpp"
#include "bench/cli/output.hpp"
#include "results/common/files.hpp"
#include "results/common/text.hpp"
#include "results/common/units.hpp"
#include "results/compare/nightly.hpp"
#include "results/compare/run_sets.hpp"
#include "results/reporters/formats.hpp"

namespace ncclbench::cli {
namespace {

struct CompareArguments {
  std::vector<std::string> inputs;
  compare::NightlyOptions options;
  bool no_gate = false;
  bool strict = false;
  std::string history;
  std::string label;
  std::string lock_timeout = "60s";
  Output output;
};

void add_compare_options(CLI::App& app, CompareArguments& arguments) {
  app.add_option("RUNS", arguments.inputs,
                 "The baseline, then the others: each a file, a directory of launches, or -")
      ->type_name("")
      ->required();
  app.add_option("--threshold", arguments.options.compare.gate.threshold_percent,
                 "The smallest increase in time that fails (default 5)")
      ->type_name("PERCENT");
  app.add_flag("--no-gate", arguments.no_gate, "Only report: exit 0 whatever the verdict");
  app.add_flag("--strict", arguments.strict, "Fail on an unclear verdict and on a new warning too");
  app.add_flag("--force", arguments.options.compare.force,
               "Compare across backends, timing methods and rank counts");
  arguments.output.add_options(app);
  CLI::Option* history =
      app.add_option("--history", arguments.history,
                     "Take RUNS as tonight's launches: compare them with this history, and add them to it")
          ->type_name("DIR");
  app.add_option("--label", arguments.label, "Which history in DIR (default: the reports' label)")
      ->type_name("NAME")
      ->needs(history);
  app.add_option("--lock-timeout", arguments.lock_timeout,
                 "How long to wait for another process's lock on it (60s)")
      ->type_name("TIME")
      ->needs(history);
  app.add_option("--rebaseline", arguments.options.rebaseline, "Make tonight's launches the baseline")
      ->type_name("REASON")
      ->needs(history)
      ->check([](const std::string& reason) { return trim(reason).empty() ? "give a reason" : ""; });
  app.footer(
      "Examples:\n"
      "  ncclbench compare before/ after/\n"
      "  ncclbench compare host.json bridge.json ib.log.gz --no-gate -o comparison.html\n"
      "  ncclbench compare --history /shared/nightly 1.json 2.json 3.json");
}

struct CompareResult {
  compare::Comparison comparison;
  bool all_started = true;  // false where a launch left no report
  std::optional<WriteError> failed_write;
};

CompareResult compare_with_history(CompareArguments& arguments) {
  compare::Comparison comparison;
  std::vector<Report> tonight;
  std::vector<Report> missing;
  for (const std::string& path : arguments.inputs) {
    std::error_code ignored;
    if (path != "-" &&
        (!std::filesystem::exists(path, ignored) || std::filesystem::is_empty(path, ignored))) {
      missing.push_back(compare::never_started(path));
      continue;
    }
    for (Report& report : compare::all_reports(readers::read_input(path)))
      tonight.push_back(std::move(report));
  }
  if (tonight.empty()) {
    comparison =
        compare::without_baseline({.label = "tonight", .reports = missing}, arguments.options.compare.gate);
    comparison.history = arguments.label.empty() ? "default" : arguments.label;
    return {std::move(comparison), false};
  }

  const std::string label = arguments.label.empty() ? compare::shared_label(tonight) : arguments.label;
  compare::History history(
      arguments.history / compare::history_dir(label.empty() ? "default" : label, tonight),
      duration_from("--lock-timeout", arguments.lock_timeout));
  tonight.insert(tonight.end(), missing.begin(), missing.end());
  arguments.options.now = format_time(std::chrono::system_clock::now());
  comparison = compare::gate_night(history, tonight, arguments.options);
  comparison.history = label.empty() ? "default" : label;
  const std::filesystem::path page = history.dir() / "trend.html";
  if (history.store(page, reporters::choose_format("html").of_comparison(comparison, reporters::Color::off)))
    comparison.notes.push_back("the trend is drawn in " + page.string());
  return {std::move(comparison), missing.empty(), history.failed_write()};
}

compare::Comparison compare_inputs(const CompareArguments& arguments) {
  if (arguments.inputs.size() < 2)
    throw InputError("give a baseline and at least one more file or directory, or --history");
  std::vector<readers::Input> inputs;
  std::vector<std::string> notes;
  for (const std::string& path : arguments.inputs) {
    for (const std::string& reason :
         inputs.emplace_back(readers::read_input(path, readers::Detail::without_samples)).passed_over) {
      notes.push_back("passed over " + reason);
    }
  }
  compare::Comparison comparison =
      compare::compare(compare::run_sets_of(std::move(inputs)), arguments.options.compare);
  comparison.notes.insert(comparison.notes.end(), notes.begin(), notes.end());
  return comparison;
}

}  // namespace

ExitCode compare_command(const Invocation& invocation) {
  CLI::App app("Says what is faster, by how much and what differs, and fails on a regression.");
  CompareArguments arguments;
  add_compare_options(app, arguments);
  if (!parse_arguments(app, invocation)) return ExitCode::passed;
  const double threshold = arguments.options.compare.gate.threshold_percent;
  if (!std::isfinite(threshold) || threshold < 0)
    throw InputError("--threshold takes a percentage of 0 or more");
  if (std::count(arguments.inputs.begin(), arguments.inputs.end(), "-") > 1)
    throw InputError("standard input can be read only once");
  arguments.output.check(arguments.inputs);

  const auto [comparison, all_started, failed_write] =
      arguments.history.empty() ? CompareResult{compare_inputs(arguments)} : compare_with_history(arguments);
  arguments.output.write(comparison);
  if (failed_write) throw WriteError(*failed_write);
  if (!all_started) return ExitCode::unfinished;
  return arguments.no_gate ? ExitCode::passed : exit_code_of(comparison, arguments.strict);
}

}  // namespace ncclbench::cli
