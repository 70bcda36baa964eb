#include <fmt/format.h>
#include <fmt/ranges.h>

#include "results/analysis/states.hpp"
#include "results/analysis/symptoms.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

constexpr const char* version_fix =
    "install the same release on every host, or use one image. If it is there, give every rank the same "
    "PATH and LD_LIBRARY_PATH. Open MPI needs: mpiexec -x PATH -x LD_LIBRARY_PATH ...";

Findings check_version_mismatch(const analysis::ReportIndex& report_index) {
  Finding finding;
  std::vector<std::string> differing;
  for (const std::string part : {"nccl", "mpi", "ncclbench", "cuda_runtime", "nvidia_driver"}) {
    const auto version_in = [&](const Process& process) {
      return process.versions.contains(part) ? std::optional(process.versions.at(part)) : std::nullopt;
    };
    if (flag_outliers(finding, report_index, Grade::declared, part, version_in)) differing.push_back(part);
  }
  if (differing.empty()) return {};
  if (analysis::stage_of(report_index.report) == analysis::Stage::failed &&
      differing.front() == report_index.report.backend)
    finding.severity = Severity::error;
  finding.summary =
      fmt::format("the version of {} differs{}", fmt::join(differing, ", "), on_hosts(finding.hosts));
  finding.fix = version_fix;
  return {finding};
}

Findings check_logged_versions(const analysis::ReportIndex& report_index) {
  const analysis::Events& said = report_index.events(logged::version);
  const std::string first = analysis::detail_of(said, "version");
  const auto other = std::find_if(said.begin(), said.end(), [&](const Event* event) {
    return analysis::detail_of({event}, "version") != first;
  });
  Findings stated = from_variants(
      report_index, ids::version_mismatch,
      {{{"truncated", "unpack", "wrong type"},
        "a malformed message arrived, the usual sign of different releases of NCCL or MPI,",
        std::string(
            "compare mpiexec --version, and the line that NCCL_DEBUG=VERSION prints, between the hosts\n") +
            version_fix},
       {{}, "parts of the job come from different releases", version_fix}});
  const bool lacks_cause = analysis::lacks_cause(report_index.report);
  if (other == said.end() || (!lacks_cause && has_severity(stated, Severity::error))) return stated;
  Finding finding{.severity = lacks_cause ? Severity::error : Severity::warning,
                  .summary = fmt::format("the ranks load NCCL {} and {}", first,
                                         analysis::detail_of({*other}, "version")),
                  .fix = version_fix};
  add_log_evidence(finding, *said.front());
  add_culprit(finding, **other);
  return {finding};
}

}  // namespace

Rule version_mismatch() {
  return {.id = ids::version_mismatch,
          .title = "The ranks load different versions",
          .explanation =
              "The hosts load different releases of NCCL, MPI, CUDA or ncclbench. NCCL's and MPI's wire "
              "formats change between releases. Different drivers work together, but may not perform alike.",
          .check = check_version_mismatch,
          .consequences = {ids::run_hang, ids::run_error, ids::launch_daemon, ids::launch_pmi},
          .check_events = check_logged_versions,
          .shown_by = logged::version,
          .blames_host = true};
}

}  // namespace ncclbench::diagnose::rules
