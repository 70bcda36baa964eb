#include <CLI/CLI.hpp>

#include "bench/job_options.hpp"
#include "bench/run_display.hpp"
#include "bench/sweep_options.hpp"
#include "harness/environment.hpp"
#include "harness/launch/sweep_job.hpp"
#include "results/diagnose/usage.hpp"
#include "results/support/files.hpp"
#include "results/support/text.hpp"

namespace ncclbench {
namespace {

constexpr const char* run_examples = R"(Examples:
  mpiexec -np 8 ncclbench                        sweep all_reduce, check it, and diagnose the run
  mpiexec -np 16 ncclbench --collective all -b 1M -e 4G --json run.json
  srun --mpi=pmix --cpu-bind=none ncclbench -b 8G -e 8G -n 50
                                                 one size, as nccl-tests would time it
)";

/// NCCL_TESTS_MIN_BW. Only the first process's counts, so it need not be passed on to the others.
void enter_floor(Job& job) {
  const std::string floor(trim(environment({"NCCL_TESTS_MIN_BW"})));
  job.agree([&] {
    if (!floor.empty() && !parse_number<double>(floor))
      throw InputError("NCCL_TESTS_MIN_BW: '" + floor + "' is no number of GB/s");
  });
  if (!floor.empty()) job.record().update([&](Report& report) { report.options["min_bw"] = floor; });
}

}  // namespace

ExitCode run_command(const Invocation& invocation) {
  const std::optional<Collective> link = collective_of_link(invocation.name);
  CLI::App app("Measures and verifies collectives, and says why a run is slow or hangs.");
  app.footer(link ? "" : list_commands() + "\n" + run_examples);
  JobArguments job_arguments(app, invocation, "run");
  job_arguments.offer_requirements();
  std::string trace_folder;
  job_arguments.offer_trace(trace_folder);
  JobOptions& options = job_arguments.options;
  SweepArguments sweep_arguments(app, options.backend, link);

  NcclTestsStyle style{.program = link ? invocation.name : ""};
  std::string nccl_tests_json;
  app.option_defaults()->group("nccl-tests' output");
  app.add_option("-J,--output_file", nccl_tests_json, "Write its JSON")->type_name("FILE");
  app.add_option("-C,--report_cputime", style.cpu_time, "1: its table, with the time until each call returns")
      ->type_name("N");
  app.add_option("-S,--report_timestamps", style.timestamps, "1: its table, with the time of day of each row")
      ->type_name("N");

  Plan plan;
  const auto make_plan = [&] {
    plan = sweep_arguments.plan(options);
    options.may_run_as_independent_tasks =
        link && !invocation.name.ends_with("_mpi") && options.backend.ranks_per_process() > 1;
    plan.trace_folder = trace_folder;
    if (!trace_folder.empty() && plan.cycles == 0)
      throw InputError("--trace follows the sweep, and -N 0 has no end");
  };
  if (!job_arguments.parse(make_plan)) return ExitCode::passed;
  if (!link && (style.cpu_time || style.timestamps))
    style.program = fmt::format("{}_perf", name(plan.collectives.front()));

  RunDisplay display(options.text(), style, nccl_tests_json);
  const auto work = [&](Job& job) {
    enter_floor(job);
    job.agree([&] {
      if (job.everyone().leads() && !nccl_tests_json.empty()) require_writable(nccl_tests_json);
    });
    run_sweep(job, plan,
              {[&](const Report& report) { display.start(report); },
               [&](std::span<const Row> rows) { display.add(rows); }});
    if (!job_arguments.probes) return;
    const Report measured = job.record().copy();
    job.probe_networks(!link && tcp_carried_data(Cluster(measured)) ? Survey::reach_and_rates
                                                                    : Survey::reach);
  };
  return Job::run(
      options, [&](const Report& report) { display.finish(report); }, work);
}

}  // namespace ncclbench
