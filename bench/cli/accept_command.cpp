#include <CLI/CLI.hpp>

#include <set>

#include "bench/accept/accept_job.hpp"
#include "bench/accept/saved_runs.hpp"
#include "bench/accept/worker_process.hpp"
#include "bench/cli/job_options.hpp"
#include "bench/cli/number_option.hpp"
#include "bench/cli/option_values.hpp"
#include "results/common/files.hpp"
#include "results/readers/fabric_files.hpp"
#include "results/reporters/acceptance.hpp"
#include "results/reporters/formats.hpp"
#include "results/reporters/json.hpp"
#include "results/reporters/run_table.hpp"
#include "results/verdict/criteria.hpp"

namespace ncclbench::cli {
namespace {

constexpr const char* accept_examples = R"(Examples:
  mpiexec -np 256 ncclbench accept --min-busbw 45 --expect gpus=8,rails=8,rate=400 --good-hosts good
  srun --mpi=pmix --cpu-bind=none ncclbench accept --duration 2h --json accept.json --html accept.html
  ncclbench accept --from pair-logs/
)";

struct AcceptFiles {
  std::string junit;
  std::string html;
  std::string good_hosts;
  std::string bad_hosts;

  std::array<std::string, 4> all() const { return {junit, html, good_hosts, bad_hosts}; }

  /// It goes by the names alone, since the file system may not answer.
  void require_distinct(const std::string& json) const {
    std::set<std::filesystem::path> seen;
    for (const std::string& path : {json, junit, html, good_hosts, bad_hosts}) {
      if (path.empty() || path == "-" || path.starts_with("/dev/")) continue;
      if (!seen.insert(std::filesystem::absolute(path).lexically_normal()).second)
        throw InputError(path + " is named for two outputs, and one would replace the other");
    }
  }

  std::vector<monitor::ResultFile> to_write() const {
    std::vector<monitor::ResultFile> files;
    const auto add = [&](const std::string& path, const auto& render) {
      if (!path.empty())
        files.push_back({path, [=](const Report& report) { write_file(path, render(report)); }});
    };
    const auto in_format = [](const char* name) {
      return [=](const Report& report) {
        return reporters::choose_format(name).of_reports({report}, reporters::Color::off);
      };
    };
    add(junit, in_format("junit"));
    add(html, in_format("html"));
    add(good_hosts, &reporters::render_good_hosts);
    add(bad_hosts, &reporters::render_bad_hosts);
    return files;
  }
};

void add_criteria(CLI::App& app, Settings& criteria) {
  const auto add = [&](const char* flag, const char* key, const char* type, const char* help) {
    app.add_option_function<std::string>(
           flag, [&criteria, key](const std::string& value) { criteria[key] = value; }, help)
        ->type_name(type);
  };
  add("--min-busbw", "min_busbw", "GB/s", "The minimum bus bandwidth of a pair, on each rail");
  add("--max-latency", "max_latency", "us", "The maximum time of a pair's smallest message");
  add("--tolerance", "tolerance", "PERCENT",
      "How far below the fleet or the baseline a test may be (15), or auto: down to 7 as the noise allows");
  add("--expect", "expect", "LIST", "What each host must have: gpus=8,nvlinks=144,rails=8,rate=400");
}

void add_file_options(CLI::App& app, AcceptFiles& files) {
  app.add_option("--junit", files.junit, "Write a test case for each host")->type_name("FILE");
  app.add_option("--html", files.html, "Write a page for the vendor, with a map of each rail")
      ->type_name("FILE");
  app.add_option("--good-hosts", files.good_hosts, "Write a hostfile of those that passed")
      ->type_name("FILE");
  app.add_option("--bad-hosts", files.bad_hosts, "Write a line for each host that failed: its name, and why")
      ->type_name("FILE");
}

Report judge_files(const std::vector<std::string>& paths, const runtime::JobOptions& options,
                   const accept::AcceptPlan& plan) {
  std::vector<readers::Input> inputs;
  inputs.reserve(paths.size());
  for (const std::string& path : paths) inputs.push_back(readers::read_input(path));
  return accept::judge_saved_runs(
      inputs, {.label = options.run.label,
               .command = options.run.command,
               .options = options.run.options,
               .baseline = plan.baseline,
               .fabric = plan.fabric.switches.empty() ? std::nullopt : std::optional(plan.fabric)});
}

void add_test_options(CLI::App& app, accept::AcceptPlan& plan, std::vector<std::string>& saved,
                      std::string& fabric, std::string& duration, std::string& size) {
  app.option_defaults()->group("Tests");
  CLI::Option* from =
      app.add_option("--from", saved, "Judge saved runs or nccl-tests logs, and measure nothing")
          ->take_all()
          ->type_name("PATH");
  app.add_option("--fabric", fabric,
                 "The switches: Slurm's topology.conf or topology.yaml, or the output of ibnetdiscover or "
                 "kubectl get nodes -o json")
      ->type_name("FILE");
  add_number(app, "--rounds", plan.rounds, 1, 100'000,
             "Rounds of pairs (default: all up to 32 hosts, and 8 beyond)")
      ->excludes(from);
  app.add_option("--duration", duration, "Repeat it all as a burn-in: 90s, 30m, 2h")
      ->type_name("TIME")
      ->excludes(from);
  app.add_option("-e,--size", size, "The message size (default: to suit the network)")
      ->type_name("SIZE")
      ->excludes(from);
}

}  // namespace

ExitCode accept_command(const Invocation& invocation) {
  CLI::App app("Passes or fails each host of a cluster: alone, in pairs, and all together.");
  app.footer(accept_examples);
  JobArguments arguments(app, invocation, "accept");
  runtime::JobOptions& options = arguments.options;
  app.get_option("--no-probe")->group("");  // refused below, with the reason
  AcceptFiles files;
  add_file_options(app, files);

  Settings criteria;
  std::string baseline, fabric, size, duration;
  std::vector<std::string> saved;
  accept::AcceptPlan plan;
  app.option_defaults()->group("Verdicts");
  add_criteria(app, criteria);
  app.add_option("--baseline", baseline,
                 "A saved report, or a directory of logs, whose results must be reached")
      ->type_name("FILE");
  add_test_options(app, plan, saved, fabric, duration, size);

  if (!arguments.parse([&] {
        verdict::criteria_from(criteria);
        files.require_distinct(options.json_path);
        if (!arguments.probes) throw InputError("accept needs its probes, to leave unreachable hosts out");
        if (!size.empty()) plan.bytes = std::max<std::uint64_t>(size_from("--size", size), 8);
        if (!duration.empty()) plan.duration = duration_from("--duration", duration);
        if ((saved.empty() ? options.launcher : runtime::detect_launcher()).rank != 0) return;
        if (!baseline.empty()) plan.baseline = accept::baseline_from(readers::read_input(baseline));
        if (!fabric.empty()) {
          readers::TextSource text(fabric);
          plan.fabric = readers::read_fabric(text);
        }
        refuse_overwriting(options.json_path, saved);
        refuse_overwriting(options.json_path, {fabric});
        for (const std::string& file : files.all()) {
          refuse_overwriting(file, saved);
          refuse_overwriting(file, {baseline, fabric});
        }
      }))
    return ExitCode::passed;

  std::FILE* const screen = has(files.all(), "-") ? stderr : options.text();
  const auto show = [&](const Report& report) {
    print(screen, reporters::render_closing(report, reporters::color_for(screen)));
  };
  options.other_files = files.to_write();
  if (!saved.empty() && options.usage_error.empty()) {
    if (runtime::detect_launcher().rank != 0) return ExitCode::passed;
    options.require_writable_files();
    options.run.options = criteria;
    const Report report = judge_files(saved, options, plan);
    const auto write = [&] {
      if (!options.json_path.empty()) write_file(options.json_path, reporters::render_json(report));
      for (const monitor::ResultFile& file : options.other_files) file.write(report);
    };
    write_and_show(write, [&] { show(report); });
    return exit_code_of(report, options.strict);
  }

  options.tolerates_unhealthy_hosts = true;
  options.run.timing = name(measure::usual_timing(options.choice.backend_kind));
  options.run.options.merge(criteria);
  options.run.options.insert({{"size", size.empty() ? "auto" : size},
                              {"rounds", plan.rounds ? std::to_string(*plan.rounds) : "auto"}});
  if (!duration.empty()) options.run.options["duration"] = fmt::format("{:g} s", plan.duration.count());
  return runtime::run_job(options, show, [&](runtime::Context& context) {
    accept::run_acceptance(
        context, plan,
        {[&](const Report& report) { print(screen, reporters::render_heading(report) + "\n"); },
         [&](const std::string& time, const std::string& step, std::span<const GroupTest> tests) {
           print(screen, reporters::render_step(time, step, tests));
         }});
  });
}

ExitCode group_member_command(const Invocation& /*invocation*/) { accept::run_worker(); }

}  // namespace ncclbench::cli
