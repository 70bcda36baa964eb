#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "bench/cli/host_options.hpp"
#include "bench/cli/job_options.hpp"
#include "bench/doctor/preflight.hpp"
#include "harness/inventory/topology.hpp"
#include "harness/launcher/mpiexec.hpp"
#include "harness/os/signals.hpp"
#include "harness/runtime/fact_gathering.hpp"
#include "results/common/files.hpp"
#include "results/common/text.hpp"
#include "results/reporters/doctor_table.hpp"
#include "results/reporters/hardware_table.hpp"
#include "results/reporters/json.hpp"
#include "results/reporters/run_table.hpp"

namespace ncclbench::cli {
namespace {

constexpr const char* doctor_examples =
    R"(With hosts, -T is the time for one connection (5), and what follows -- is the command to check for.

Examples:
  ncclbench doctor --hostfile hosts     before any mpiexec: what would stop it, and the line that works
  ncclbench doctor -H a:8,b:8 -- python3 train.py
  ncclbench doctor --backend nccl       what NCCL would pick here; needs no GPU
  ncclbench doctor --topology node.xml  which NIC is nearest to which GPU
  mpiexec -np 4 ncclbench doctor        which network reaches which host, and how fast
)";

Argv flags_to_pass_on(const runtime::JobOptions& options) {
  const backend::BackendRequest& request = options.backend;
  Argv flags;
  if (options.run.options.contains("require")) flags += {"--require", options.run.options.at("require")};
  if (request.backend_kind) flags += {"--backend", std::string(name(*request.backend_kind))};
  if (request.memory) flags += {"--buffers", std::string(name(*request.memory))};
  if (!request.nccl_library.empty()) flags += {"--nccl-lib", request.nccl_library};
  return flags;
}

void write_and_print(const Report& report, const std::string& text, const runtime::JobOptions& options) {
  write_and_show(
      [&] {
        if (!options.json_path.empty()) write_file(options.json_path, reporters::render_json(report));
      },
      [&] { print(options.text(), text); });
}

ExitCode check_before_launch(doctor::PreflightOptions preflight_options, const HostArguments& hosts,
                             const runtime::JobOptions& options) {
  options.require_writable_files();
  const launcher::Hostfile hostfile = hosts.read();
  os::catch_signals();
  launcher::MpiexecCommand& line = preflight_options.line;
  line = launcher::initial_mpiexec_command(hosts.mpiexec.empty() ? "mpiexec" : hosts.mpiexec, hostfile);
  line.ranks = hosts.ranks;
  print(options.text(),
        fmt::format("ncclbench {}: checking {} for {} {}\n", NCCLBENCH_VERSION,
                    count_of(hostfile.hosts.size(), "host"), line.mpiexec.command, line.mpiexec.version));

  Report report = doctor::preflight(preflight_options);
  report.command = options.run.command;
  report.label = options.run.label;
  std::string text = report.backend.empty() ? "" : reporters::render_set_up(report);
  text += reporters::render_closing(report, reporters::color_for(options.text()));
  if (!report.launch_line.empty()) text += "\nLaunch with:\n" + report.launch_line + "\n";
  write_and_print(report, text, options);
  return fails(report.findings, options.strict) ? ExitCode::failed : ExitCode::passed;
}

ExitCode show_saved_machine(const std::string& file, const runtime::JobOptions& options) {
  const Host host = inventory::read_topology(file);
  const Report report{.label = options.run.label,
                      .status = Status::ok,
                      .kind = "doctor",
                      .tool = "ncclbench",
                      .tool_version = NCCLBENCH_VERSION,
                      .command = options.run.command,
                      .hosts = {host}};
  write_and_print(
      report,
      fmt::format("{}: {}, {}\n{}", printable(host.name),
                  count_of(static_cast<std::size_t>(host.cpu_count.value_or(0)), "CPU"),
                  count_of(host.numa_nodes.size(), "NUMA node"), reporters::render_gpu_to_nic(host)),
      options);
  return ExitCode::passed;
}

}  // namespace

ExitCode doctor_command(const Invocation& invocation) {
  CLI::App app(
      "Checks the set-up in seconds, without a sweep: alone for this host, under a launcher for all, and "
      "with "
      "--hostfile before any launch.");
  app.footer(doctor_examples);
  Invocation own = invocation;
  const Argv command = take_trailing_words(own);
  JobArguments arguments(app, own, "doctor");
  arguments.offer_requirements();
  runtime::JobOptions& options = arguments.options;
  std::string topology;
  app.add_option("--topology", topology, "Only show the GPUs and NICs of a machine that lstopo has saved")
      ->type_name("FILE");
  HostArguments hosts;
  hosts.add_options(app);
  const auto finish = [&] {
    options.measures = false;
    if (app.count("--topology") > 0 && (hosts.names_hosts() || runtime::detect_launcher().size > 1))
      throw InputError("--topology reads a file: it takes no hosts and no launcher");
    if (hosts.names_hosts()) return refuse_under_launcher("doctor --hostfile");
    if (!command.empty() || hosts.ranks || hosts.ssh_port || !hosts.mpiexec.empty())
      throw InputError("a command, --np, --ssh-port and --mpiexec need --hostfile or -H");
  };
  if (!arguments.parse(finish)) return ExitCode::passed;

  if (app.count("--topology") > 0 && options.usage_error.empty())
    return show_saved_machine(topology, options);
  if (hosts.names_hosts() && options.usage_error.empty()) {
    doctor::PreflightOptions preflight{
        .command = command, .backend_flags = flags_to_pass_on(options), .probes = arguments.probes};
    constexpr Seconds a_day{86'400};
    if (app.count("--timeout") > 0)
      preflight.timeout = options.timeout > Seconds(0) ? std::min(options.timeout, a_day) : a_day;
    return check_before_launch(preflight, hosts, options);
  }

  const auto show = [&](const Report& report) {
    print(options.text(), reporters::render_heading(report) + reporters::render_set_up(report) +
                              reporters::render_closing(report, reporters::color_for(options.text())));
  };
  return runtime::run_job(options, show, [&](runtime::Context& context) {
    // doctor goes on where the options differ between ranks.
    if (context.is_true_on_all_ranks(arguments.probes))
      runtime::probe_networks(context, netprobe::ProbeDepth::reach_and_rates);
  });
}

}  // namespace ncclbench::cli
