#include <fmt/format.h>

#include <set>

#include "results/analysis/late_ranks.hpp"
#include "results/analysis/rails.hpp"
#include "results/analysis/states.hpp"
#include "results/analysis/symptoms.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/fixes.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

std::string p2p_fix(const Report& report) {
  return try_setting(report, "NCCL_P2P_DISABLE", "1",
                     "see nvidia-smi topo -p2p r, and turn off ACS (lspci -vvv | grep ACSCtl) and the "
                     "IOMMU");
}

/// The ranks of one host copy through host memory because a setting tells them to.
Findings check_p2p_turned_off(const analysis::ReportIndex& report_index) {
  const Report& report = report_index.report;
  const bool is_disabled = analysis::logged_value(report_index, "NCCL_P2P_DISABLE") == "1";
  const std::string level = analysis::logged_value(report_index, "NCCL_P2P_LEVEL");
  if (!is_disabled && level != "0" && level != "LOC") return {};
  const std::string variable = is_disabled ? "NCCL_P2P_DISABLE" : "NCCL_P2P_LEVEL";
  const std::string setting = variable + "=" + (is_disabled ? "1" : level);
  Finding finding{
      .fix = fmt::format(
          "unset {}, also in nccl.conf. If the job then hangs, turn off ACS and the IOMMU, or set it again",
          variable)};
  cite_setting(finding, report_index, variable);
  if (analysis::logged_value(report_index, "NCCL_SHM_DISABLE") == "1") {
    finding.summary =
        setting + " and NCCL_SHM_DISABLE=1 send all traffic through the NICs, as in a test of them";
    finding.severity = Severity::info;
    return {finding};
  }
  bool uses_shm = false;
  for (const Process& process : report.processes) {
    if (!process.nccl || !has(process.nccl->transports, "SHM")) continue;
    uses_shm = true;
    add_culprit_process(finding, report_index, process);
  }
  if (!uses_shm) return {};
  finding.summary =
      fmt::format("the GPUs{} copy through host memory, since {}", on_hosts(finding.hosts), setting);
  if (!report_index.events(logged::consumer_gpu).empty()) {
    finding.severity = Severity::info;
    finding.fix = "nothing: most GeForce GPUs have no peer-to-peer access anyway";
  }
  return {finding};
}

Findings check_p2p(const analysis::ReportIndex& report_index) {
  const Findings stated = from_events(report_index, ids::gpu_p2p, "peer-to-peer access between GPUs fails",
                                      p2p_fix(report_index.report));
  return stated.empty() ? check_p2p_turned_off(report_index) : stated;
}

/// One host has no network to blame, if its very first transfer is what hangs.
Findings check_p2p_stall(const analysis::ReportIndex& report_index, const Event& symptom) {
  const auto& processes = report_index.report.processes;
  const bool direct = std::any_of(processes.begin(), processes.end(), [](const Process& process) {
    return process.nccl && has(process.nccl->transports, "P2P");
  });
  const bool first_call =
      analysis::detail_of({&symptom}, "sequence") == "1" && !analysis::did_work(report_index.report);
  if (!direct || symptom.kind != logged::timeout || !analysis::late_ranks(report_index).ranks.empty() ||
      !first_call || analysis::logged_many_hosts(report_index) ||
      report_index.events(logged::connected).empty())
    return {};
  Finding finding{.severity = Severity::error,
                  .summary =
                      "the first transfer between the GPUs of one host never finished: peer-to-peer "
                      "access is broken, or a rank never made the call",
                  .fix = p2p_fix(report_index.report),
                  .guess = true};
  for (const Host& host : report_index.report.hosts) finding.hosts.push_back(host.name);
  add_log_evidence(finding, *report_index.events(logged::connected).front());
  add_log_evidence(finding, symptom);
  return {finding};
}

Findings check_unused_nvlink(const analysis::ReportIndex& report_index) {
  const Report& report = report_index.report;
  if (!report.uses_nccl() || !report_index.events(ids::gpu_p2p).empty()) return {};
  const bool forecast = analysis::stage_of(report) == analysis::Stage::forecast;
  const auto in_other_group = [&](const Rank& rank) { return rank.group != report.ranks.front().group; };
  if (std::ranges::any_of(report.ranks, in_other_group)) return {};
  Finding finding;
  for (const Host& host : report.hosts) {
    const auto& processes = report_index.processes_on(host.name);
    std::set<std::string> linked;
    bool direct = false;
    bool declared = false;
    for (const Process* process : processes) {
      for (const GpuHealth& gpu : process->gpu_health) {
        if (gpu.nvlinks > 0 && !process->gpus.empty()) linked.insert(gpu.uuid);
      }
      declared |= process->nccl && !process->nccl->transports.empty();
      direct |= process->nccl && has(process->nccl->transports, "P2P");
    }
    if (linked.size() < 2 || direct) continue;
    const Process& first = *processes.front();
    const bool turned_off = value_of(first.settings, "NCCL_P2P_DISABLE") == "1" ||
                            has(std::array{"0", "LOC"}, value_of(first.settings, "NCCL_P2P_LEVEL"));
    const bool hidden = first.visible_gpus && *first.visible_gpus < std::ssize(linked);
    if (!declared && !(forecast && (turned_off || hidden))) continue;
    for (const Process* process : processes) add_culprit_process(finding, report_index, *process);
    if (declared) add_evidence(finding, Grade::declared, "no NCCL channel uses P2P on " + host.name);
    if (turned_off) {
      add_evidence(finding, Grade::predicted, "NCCL_P2P_DISABLE or NCCL_P2P_LEVEL turns it off");
      finding.fix = launch_with(report, {{"NCCL_P2P_DISABLE", "0"}, {"NCCL_P2P_LEVEL", "NVL"}});
    } else if (hidden) {
      add_evidence(finding, Grade::observed,
                   fmt::format("a rank can open {} of the job's {} on its host", *first.visible_gpus,
                               count_of(linked.size(), "GPU")));
      finding.fix = report.launcher == "srun"
                        ? fmt::format("srun --gpus-per-node={} --gpu-bind=none ..., and not --gpus-per-task",
                                      linked.size())
                        : "give every rank's container all of the host's GPUs: docker run --gpus all ...";
    }
  }
  if (finding.hosts.empty()) return {};
  if (analysis::is_nic_loopback_test(report)) {
    return {{.severity = Severity::info,
             .summary = "NCCL_P2P_DISABLE and NCCL_SHM_DISABLE send all traffic through the NICs, so this "
                        "tests them and not NVLink",
             .hosts = finding.hosts,
             .evidence = finding.evidence}};
  }
  if (finding.fix.empty())
    finding.fix = "nvidia-smi topo -p2p n shows which GPUs can reach each other over NVLink";
  finding.summary = fmt::format("the GPUs{} have NVLink, but NCCL {} use it", on_hosts(finding.hosts),
                                forecast ? "would not" : "does not");
  return {finding};
}

}  // namespace

Rule gpu_p2p() {
  return {.id = ids::gpu_p2p,
          .title = "GPUs of one host cannot reach each other's memory",
          .explanation =
              "NCCL chose direct transfers between GPUs, and CUDA refused them or they never arrive. ACS or "
              "the IOMMU may redirect them, consumer GPUs may lack them, and containers that do not share "
              "their process and IPC namespaces cannot pass the handles. The finding also covers GPUs that "
              "have NVLink but do not use it, because of a setting, or because Slurm's `--gpus-per-task` "
              "hides them from each other.",
          .check = check_unused_nvlink,
          .consequences = {ids::perf_below_expected, ids::run_hang, ids::run_error},
          .check_events = check_p2p,
          .check_symptom = check_p2p_stall,
          .blames_host = true};
}

}  // namespace ncclbench::diagnose::rules
