#include "harness/launcher/mpiexec.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "harness/inventory/rdma_ports.hpp"
#include "harness/inventory/settings.hpp"
#include "harness/launcher/captured.hpp"
#include "harness/launcher/remote.hpp"
#include "harness/os/environment.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/outcome.hpp"
#include "results/logs/explain.hpp"
#include "results/model/finding_ids.hpp"
#include "results/predict/open_mpi.hpp"

namespace ncclbench::launcher {

Settings callers_settings() {
  Settings settings = inventory::read_settings({});
  // These describe the image or the container that the caller is in.
  std::erase_if(settings, [](const auto& setting) {
    return setting.first.starts_with("NVIDIA_") || setting.first.ends_with("_VERSION");
  });
  return settings;
}

MpiexecCommand initial_mpiexec_command(const std::string& mpiexec, Hostfile hostfile) {
  const std::string path = os::find_program(mpiexec);
  if (path.empty())
    throw InputError(mpiexec + " is not installed here, or not on PATH. Use --mpiexec to give its path");
  const os::ChildResult version = os::run_child({path, "--version"}, {.limit = Seconds(120)});
  std::optional<Mpiexec> known = identify_mpiexec(version.out + version.err);
  if (!known) {
    throw InputError(fmt::format("{} is the mpiexec of neither Open MPI nor MPICH: --version gives {}", path,
                                 version.out.empty() ? version.reason() : version.out.substr(0, 200)));
  }
  known->command = mpiexec;
  known->dir = std::filesystem::canonical(path).parent_path();

  MpiexecCommand line{.mpiexec = *known,
                      .hostfile = std::move(hostfile),
                      .as_root = ::geteuid() == 0,
                      .variables = callers_settings(),
                      .ssh_arguments = ssh_parameter("args")};
  if (!os::environment({"LD_LIBRARY_PATH"}).empty()) line.inherited = {"LD_LIBRARY_PATH"};
  return line;
}

Report report_without_ranks() {
  return {.status = Status::incomplete,
          .tool = "ncclbench",
          .tool_version = NCCLBENCH_VERSION,
          .started_at = format_time(std::chrono::system_clock::now())};
}

std::string own_message(const os::ChildResult& result) {
  const std::size_t own = result.err.rfind("ncclbench: ");
  return own == std::string::npos ? "" : result.err.substr(own, result.err.find('\n', own) - own);
}

Report report_of_failed_launch(const os::ChildResult& result) {
  Report report = report_without_ranks();
  report.findings = logs::explain_failed_launch(result.err + "\n" + result.out);
  // Where no rule knows the cause, the exit code and the last lines say more than the first error.
  std::erase_if(report.findings, [](const Finding& finding) { return finding.id == ids::run_failed; });
  if (has_severity(report.findings, Severity::error)) return report;

  Finding finding =
      diagnose::findings_with_outcome({.status = result.timed_out ? Status::incomplete : Status::failed})
          .at(0);
  if (result.timed_out) finding.evidence.push_back({Grade::observed, "it was stopped at its time limit"});
  // The program's own message says more than mpiexec's remarks after it.
  const std::string said = own_message(result);
  finding.evidence.push_back({Grade::declared, said.empty() ? result.reason() : said});
  report.findings.insert(report.findings.begin(), finding);
  return report;
}

Report launch_for_report(const Argv& command, const os::ChildOptions& options) {
  const os::ChildResult result = os::run_child(command, options);
  const std::optional<Report> report = captured_report(result.out);
  // A job that was stopped from here would only report the signal.
  if (report && !(result.timed_out && report->ending == Ending::signal)) return *report;
  return report_of_failed_launch(result);
}

bool leaves_tcp_to_ucx(const MpiexecCommand& line) {
  Settings settings = line.variables;
  settings.merge(inventory::read_settings(
      inventory::settings_files(std::filesystem::path(line.mpiexec.dir).parent_path())));
  return line.mpiexec.family != Mpiexec::Family::hydra && !settings.contains("UCX_NET_DEVICES") &&
         inventory::list_rdma_ports().empty() && predict::open_mpi_leaves_tcp_to_ucx(settings);
}

}  // namespace ncclbench::launcher
