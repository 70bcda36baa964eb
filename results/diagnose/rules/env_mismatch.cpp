#include <fmt/format.h>
#include <fmt/ranges.h>

#include "results/analysis/states.hpp"
#include "results/analysis/symptoms.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/fixes.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

bool must_agree(const std::string& key) {
  constexpr std::array libraries{"NCCL_",        "UCX_",         "FI_",          "OMPI_MCA_btl",
                                 "OMPI_MCA_pml", "OMPI_MCA_mtl", "OMPI_MCA_coll"};
  constexpr std::array own_affairs{"IFNAME",       "_if_",        "IFACE",    "_HCA",       "DEVICES",
                                   "GID_INDEX",    "HOSTID",      "DEBUG",    "LOG",        "verbose",
                                   "_FILE",        "_PATH",       "_DIR",     "_HOME",      "_ROOT",
                                   "NCCL_VERSION", "UCX_VERSION", "RAS_ADDR", "NCCL_TESTS_"};
  return std::any_of(libraries.begin(), libraries.end(),
                     [&](const char* prefix) { return key.starts_with(prefix); }) &&
         std::none_of(own_affairs.begin(), own_affairs.end(),
                      [&](const char* part) { return contains(key, part); });
}

/// NCCL's ranks each work out the protocol, the channels and the sockets for themselves, and do not compare.
bool hangs_nccl_if_unequal(const std::string& key) {
  constexpr std::array keys{"NCCL_PROTO",
                            "NCCL_ALGO",
                            "NCCL_BUFFSIZE",
                            "NCCL_LL_BUFFSIZE",
                            "NCCL_LL128_BUFFSIZE",
                            "NCCL_MIN_NCHANNELS",
                            "NCCL_MAX_NCHANNELS",
                            "NCCL_MIN_CTAS",
                            "NCCL_MAX_CTAS",
                            "NCCL_NTHREADS",
                            "NCCL_NET",
                            "NCCL_IB_DISABLE",
                            "NCCL_NSOCKS_PERTHREAD",
                            "NCCL_SOCKET_NTHREADS",
                            "NCCL_IB_QPS_PER_CONNECTION",
                            "NCCL_NVLS_ENABLE",
                            "NCCL_COLLNET_ENABLE",
                            "NCCL_RUNTIME_CONNECT",
                            "NCCL_CUMEM_ENABLE",
                            "NCCL_P2P_DISABLE",
                            "NCCL_SHM_DISABLE",
                            "NCCL_P2P_NET_CHUNKSIZE",
                            "NCCL_TUNER_PLUGIN"};
  return has(keys, key);
}

Findings check_env_mismatch(const analysis::ReportIndex& report_index) {
  Finding finding;
  const std::vector<std::string> keys =
      flag_differing_settings(finding, report_index, &Process::settings, must_agree);
  if (keys.empty()) return {};
  std::vector<std::pair<std::string, std::string>> wanted;
  const auto& processes = report_index.report.processes;
  for (const std::string& key : keys) {
    const auto first = std::find_if(processes.begin(), processes.end(),
                                    [&](const Process& process) { return process.settings.contains(key); });
    wanted.emplace_back(key, first->settings.at(key));
  }
  finding.summary =
      fmt::format("{} {} between the ranks", fmt::join(keys, ", "), keys.size() == 1 ? "differs" : "differ");
  finding.fix = launch_with(report_index.report, wanted);
  if (report_index.report.uses_nccl() && analysis::stage_of(report_index.report) == analysis::Stage::failed &&
      analysis::lacks_cause(report_index.report) && std::ranges::any_of(keys, hangs_nccl_if_unequal))
    finding.severity = Severity::error;
  return {finding};
}

/// A log shows the values that were set, but not that a variable was not.
Findings check_logged_env_mismatch(const analysis::ReportIndex& report_index) {
  std::map<std::string, const Event*> first_by_name;
  for (const Event* event : report_index.events(logged::setting)) {
    const std::string name = value_of(event->details, "name");
    const Event* first = first_by_name.emplace(name, event).first->second;
    if (!must_agree(name) || first->host == event->host || first->host.empty() || event->host.empty() ||
        value_of(first->details, "value") == value_of(event->details, "value"))
      continue;
    const bool may_be_cause = hangs_nccl_if_unequal(name) && analysis::lacks_cause(report_index.report);
    Finding finding{.severity = may_be_cause ? Severity::error : Severity::warning,
                    .summary = name + " differs between the hosts",
                    .fix = launch_with(report_index.report, {{name, value_of(first->details, "value")}})};
    add_log_evidence(finding, *first);
    add_culprit(finding, *event);
    return {finding};
  }
  analysis::Events stated = report_index.events(ids::env_mismatch);
  std::erase_if(stated, [](const Event* event) { return !must_agree(value_of(event->details, "name")); });
  if (stated.empty()) return {};
  Finding finding{
      .summary = analysis::detail_of(stated, "name") + " differs between the ranks",
      .fix = "give every rank the same value. The lines that follow in the log show who has which"};
  add_log_evidence(finding, *stated.front());
  return {finding};
}

}  // namespace

Rule env_mismatch() {
  return {.id = ids::env_mismatch,
          .title = "The ranks have different settings",
          .explanation =
              "A setting that must agree differs between ranks. `mpiexec` gives its own environment only to "
              "the ranks on its own host, unless `-x` passes a variable on. Settings that name a host's own "
              "devices or files, and those for logging, may differ. It is an error if the run hung or failed "
              "and NCCL uses the setting to choose its protocol, algorithm, channels or connections.",
          .check = check_env_mismatch,
          .consequences = {ids::run_hang, ids::run_error},
          .check_events = check_logged_env_mismatch,
          .blames_host = true};
}

}  // namespace ncclbench::diagnose::rules
