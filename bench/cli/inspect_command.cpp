#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "bench/cli/host_options.hpp"
#include "bench/cli/option_values.hpp"
#include "bench/cli/output.hpp"
#include "bench/inspect/remote_inspection.hpp"
#include "results/common/secrets.hpp"
#include "results/diagnose/outcome.hpp"
#include "results/dumps/inspections.hpp"

namespace ncclbench::cli {

ExitCode inspect_command(const Invocation& invocation) {
  CLI::App app(
      "Looks at a job that is running now: whether it moves, which NIC carries its bytes, and which rank "
      "holds it up. "
      "Without --dump or --ras it only reads.");
  inspect::InspectOptions options;
  std::string duration = "5s";
  std::string slurm_job;
  bool strict = false;
  Output output;
  app.add_option("--pid", options.job.pids, "Of several jobs, that of this rank or launcher on this host")
      ->check(CLI::PositiveNumber.description(""))
      ->type_name("PID");
  app.add_option("--only", options.job.name, "Of several jobs, the one that inspect lists under this name")
      ->type_name("NAME");
  app.add_option("--duration", duration, "How long to watch (5s)")->type_name("TIME");
  app.add_flag("--dump", options.asks_for_dumps,
               "Ask PyTorch's Flight Recorder for its dumps, through its pipe");
  app.add_flag("--ras", options.asks_ras, "Ask NCCL's RAS twice. This can crash NCCL 2.26 to 2.29");
  app.add_flag("--strict", strict, "Fail on a warning");
  output.add_options(app);
  HostArguments hosts;
  hosts.add_host_options(app);
  app.add_option("--job", slurm_job, "Or the nodes of this Slurm job")
      ->type_name("ID")
      ->excludes("--hostfile", "--host");
  app.footer(
      "Examples:\n"
      "  sudo ncclbench inspect                 the ranks on this host\n"
      "  ncclbench inspect --job 1234 --dump    all ranks of a Slurm job, with their calls\n"
      "  kubectl exec POD -- ncclbench inspect --json - >POD.json; ncclbench explain *.json");
  if (!parse_arguments(app, invocation)) return ExitCode::passed;
  options.duration = duration_from("--duration", duration);
  if (options.duration < Seconds(1) || options.duration > std::chrono::minutes(10))
    throw InputError("--duration must be from 1s to 10m");
  output.check({hosts.file});

  Report report =
      dumps::merge_inspections(app.count("--job") > 0 ? inspect::inspect_slurm_job(slurm_job, options)
                               : hosts.names_hosts()  ? inspect::inspect_hosts(hosts.read(), options)
                                                      : inspect::inspect_this_machine(options));
  report.command = without_secrets(invocation.words);
  diagnose::finalize_report(report);
  output.write({report});
  // The report of a host without ranks is still written: among others, it shows that a rank is gone.
  if (report.processes.empty()) return ExitCode::bad_input;
  return exit_code_of(report, strict);
}

}  // namespace ncclbench::cli
