#include "bench/sagemaker/job_errors.hpp"

#include <fmt/format.h>

#include <array>

#include "results/common/ranges.hpp"
#include "results/common/text.hpp"
#include "results/model/finding_ids.hpp"

namespace ncclbench::sagemaker {

Finding names_unresolved(const Argv& hosts, const std::string& why, Seconds waited) {
  return {
      .id = ids::net_name_resolution,
      .severity = Severity::error,
      .summary = fmt::format("the name {} does not resolve", format_hosts(hosts)),
      .hosts = hosts,
      .evidence = {{Grade::observed, fmt::format("after {:g} s: {}", waited.count(), why)}},
      .fix = "a host that has not started has no name yet: read its log, or raise the hyperparameter wait"};
}

Finding hosts_absent(const Argv& hosts, const std::string& observer, const std::string& why, Seconds waited) {
  return {.id = ids::net_unreachable,
          .severity = Severity::error,
          .summary = fmt::format("{} did not connect with {} within {:g} s", format_hosts(hosts), observer,
                                 waited.count()),
          .hosts = hosts,
          .evidence = {{Grade::observed, why}},
          .fix =
              "in a VPC, let the job's security group allow all traffic from itself. If the host only "
              "started late, raise the hyperparameter wait"};
}

Finding host_silent(const std::string& host, const std::string& observer, Seconds silence) {
  return {
      .id = ids::net_unreachable,
      .severity = Severity::error,
      .summary = fmt::format("{} cannot be reached from {}: the network between them is cut", host, observer),
      .hosts = {host},
      .evidence = {{Grade::observed,
                    fmt::format("their connection had worked, and then had no answer for {:g} s",
                                silence.count())}},
      .fix =
          "see whether the job's security group or network ACL was changed. If not, an instance has failed: "
          "start the job again, which uses new instances"};
}

Finding host_gone(const std::string& host) {
  return {.id = ids::run_rank_died,
          .severity = Severity::error,
          .summary = fmt::format("the job's process on {} died", host),
          .hosts = {host},
          .evidence = {{Grade::observed, "its host closed the connection"}},
          .fix = fmt::format("read the end of {}'s log stream, and look at its memory use", host)};
}

Finding job_stopped(const std::string& signal, const std::string& host) {
  return {.id = ids::run_interrupted,
          .severity = Severity::error,
          .summary = signal + " ended the run",
          .evidence = {{Grade::observed, "it was sent to " + host}},
          .fix = "raise the job's MaxRuntimeInSeconds, or shorten the sweep with maxbytes or iters"};
}

Report ended_early(Report report, const Finding& cause) {
  std::erase_if(report.findings, [&](const Finding& finding) {
    return finding.id == cause.id ||
           has(std::array{ids::run_interrupted, ids::run_rank_died, ids::run_hang, ids::run_error},
               finding.id);
  });
  report.findings.insert(report.findings.begin(), cause);
  report.status = Status::incomplete;
  report.ending = cause.id == ids::run_interrupted ? Ending::signal : Ending::peer_lost;
  return report;
}

}  // namespace ncclbench::sagemaker
