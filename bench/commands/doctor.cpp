#include <CLI/CLI.hpp>

#include "bench/job_options.hpp"
#include "results/render/doctor_table.hpp"
#include "results/render/run_table.hpp"

namespace ncclbench {

ExitCode doctor_command(const Invocation& invocation) {
  CLI::App app(
      "Checks the set-up in seconds, without a sweep: alone for this host, under a launcher for all.");
  app.footer(R"(Examples:
  ncclbench doctor --backend nccl       what NCCL would pick here; needs no GPU
  mpiexec -np 4 ncclbench doctor        which network reaches which host, and how fast
)");
  JobArguments arguments(app, invocation, "doctor");
  JobOptions& options = arguments.options;
  if (!arguments.parse([&] { options.measures = false; })) return ExitCode::passed;

  const auto show = [&](const Report& report) {
    print(options.text(), render_heading(report) + render_set_up(report) +
                              render_closing(report, colour_for(options.text())));
  };
  return Job::run(options, show, [&](Job& job) {
    if (arguments.probes) job.probe_networks(Survey::reach_and_rates);
  });
}

}  // namespace ncclbench
