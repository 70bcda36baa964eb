#include <fmt/format.h>
#include <fmt/ranges.h>

#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"
#include "results/diagnose/states.hpp"

namespace ncclbench::rules {
namespace {

Findings check_version_mismatch(const Cluster& cluster) {
  Finding finding;
  std::vector<std::string> differing;
  for (const std::string part : {"nccl", "mpi", "ncclbench", "cuda_runtime", "nvidia_driver"}) {
    const auto version_in = [&](const Process& process) {
      return process.versions.contains(part) ? std::optional(process.versions.at(part)) : std::nullopt;
    };
    if (blame_dissenters(finding, cluster, Grade::declared, part, version_in)) differing.push_back(part);
  }
  if (differing.empty()) return {};
  if (stage_of(cluster.report) == Stage::failed && differing.front() == cluster.report.backend)
    finding.severity = Severity::error;
  finding.summary =
      fmt::format("the version of {} differs{}", fmt::join(differing, ", "), on_hosts(finding.hosts));
  finding.fix =
      "install the same release on every host, or use one image. If it is there, pass its path on: mpiexec "
      "-x PATH -x LD_LIBRARY_PATH ...";
  return {finding};
}

}  // namespace

Rule version_mismatch() {
  return {.id = "version.mismatch",
          .title = "The ranks load different versions",
          .explanation =
              "The hosts load different releases of NCCL, MPI, CUDA or ncclbench. NCCL's and MPI's wire "
              "formats change between releases. Different drivers work together, but may not perform alike.",
          .check = check_version_mismatch,
          .consequences = {"run.hang", "run.error"}};
}

}  // namespace ncclbench::rules
