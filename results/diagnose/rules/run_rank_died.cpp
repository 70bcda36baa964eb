#include <fmt/format.h>

#include "results/analysis/states.hpp"
#include "results/analysis/symptoms.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"
#include "results/diagnose/wait_findings.hpp"

namespace ncclbench::diagnose::rules {
namespace {

std::string death_cause_advice(const Finding& finding) {
  return fmt::format("look for the cause{}: dmesg -T | grep -iE 'out of memory|killed|segfault|xid'",
                     on_hosts(finding.hosts));
}

/// When Open MPI's mpiexec is told to end a job, it kills the ranks on its own host before it signals the
/// others. If those ranks do not react in time, the others see only that they are gone.
bool may_be_killed_by_mpiexec(const analysis::ReportIndex& report_index,
                              const std::vector<const Process*>& dead) {
  const Report& report = report_index.report;
  return report.launcher == "mpiexec" && !dead.empty() &&
         dead == report_index.processes_on(report.processes.front().host);
}

Findings check_rank_died(const analysis::ReportIndex& report_index) {
  const std::vector<const Process*> dead = analysis::processes_with(report_index.report, Contact::gone);
  if (dead.empty() && report_index.report.ending != Ending::peer_lost) return {};
  Finding finding{.severity = Severity::error};
  for (const Process* process : dead) {
    add_culprit_process(finding, report_index, *process);
    add_evidence(finding, Grade::observed,
                 fmt::format("process {} ({}on {}) is gone, and its host still answers", process->index,
                             process->pid ? fmt::format("pid {} ", *process->pid) : "", process->host));
  }
  for (const Evidence& line : analysis::rank_states(report_index)) finding.evidence.push_back(line);
  finding.summary = culprits_of(finding) + " died";
  finding.fix = death_cause_advice(finding);
  if (may_be_killed_by_mpiexec(report_index, dead))
    finding.fix +=
        "\nif mpiexec reports no such death, it was itself told to end the job, and killed what did not "
        "react";
  return {finding};
}

/// The peer that the bystanders name, unless it lost a peer itself.
std::vector<std::string> lost_peers(const analysis::ReportIndex& report_index) {
  std::vector<std::string> named;
  std::vector<std::string> bystanders;
  for (const Event* event : report_index.events(logged::peer_lost)) {
    if (event->details.contains("peer"))
      named.push_back(analysis::host_called(report_index, event->details.at("peer")));
    bystanders.push_back(event->host);
  }
  named = sorted_unique(std::move(named));
  bystanders = sorted_unique(std::move(bystanders));
  if (named.size() > 1)
    std::erase_if(named, [&](const std::string& host) {
      return std::binary_search(bystanders.begin(), bystanders.end(), host);
    });
  return named;
}

Finding describe_crash(const analysis::ReportIndex& report_index, const Event& symptom) {
  Finding finding{.severity = Severity::error, .guess = symptom.details.contains(logged::doubt)};
  const std::string signal = value_of(symptom.details, "code");
  // The rank's own last lines seldom say where it ran, and the launcher's do.
  for (const Event* report : report_index.events(symptom.kind)) {
    const bool adds_rank = finding.ranks.empty() && report->rank && has(finding.hosts, report->host);
    const bool is_unplaced =
        finding.hosts.empty() && (finding.ranks.empty() || has(finding.ranks, report->rank));
    if ((is_unplaced || adds_rank) && report >= &symptom) add_culprit(finding, *report);
  }
  add_hosts_of_ranks(finding, report_index.report);
  finding.summary = culprits_of(finding) + " died" + (signal.empty() ? "" : " of " + signal);
  finding.fix = death_cause_advice(finding);
  if (analysis::mentions(symptom, {"node failure"})) {
    finding.summary = "Slurm lost a node" + on_hosts(finding.hosts);
    finding.fix =
        "scontrol show node " + analysis::host_word(report_index.events(logged::crash)) + " gives the reason";
  } else if (signal == "SIGILL") {
    finding.fix =
        "a library was built for a newer CPU than this host's. python -X faulthandler shows which one";
  } else if (signal == "SIGKILL") {
    finding.summary =
        (analysis::mentions(symptom, {"DataLoader worker"}) ? "a data loader worker of " : "") +
        culprits_of(finding) +
        " was killed with SIGKILL: by the kernel for want of host memory, or by a user or a scheduler";
    finding.fix = fmt::format("dmesg -T | grep -i 'out of memory'{} tells which", on_hosts(finding.hosts));
  } else if (symptom.details.contains("library")) {
    finding.summary = fmt::format("process {}{} crashed in {}", value_of(symptom.details, "pid"),
                                  on_hosts(finding.hosts), symptom.details.at("library"));
    finding.fix = "read that job's own log. A core dump (ulimit -c unlimited) shows the call that crashed";
  }
  if (signal == "SIGSEGV")
    finding.fix +=
        "\nPYTHONFAULTHANDLER=1, or a core dump (ulimit -c unlimited), shows the call that crashed";
  for (const Event* error : report_index.events(logged::error)) {
    if (symptom.kind == logged::abort && finding.evidence.size() < 3) add_log_evidence(finding, *error);
  }
  return finding;
}

/// The ranks of a job that is being cancelled lose their peers in the same words.
Finding describe_lost_peer(const analysis::ReportIndex& report_index, const Event& symptom) {
  Finding finding{.severity = Severity::error, .hosts = lost_peers(report_index), .guess = true};
  add_only_rank_of_host(finding, report_index.report);
  add_log_evidence(finding, symptom);
  for (const Event* error : report_index.events(logged::exception)) {
    if (finding.evidence.size() < 3) add_log_evidence(finding, *error);
  }
  finding.summary = culprits_of(finding) +
                    " exited first, or the job was ended from outside; this log has only its peers' errors";
  finding.fix = "give that rank's log to ncclbench explain too. If it ends with no error message: " +
                death_cause_advice(finding);
  return finding;
}

Findings check_logged_death(const analysis::ReportIndex& report_index, const Event& symptom) {
  if (symptom.kind == logged::crash || symptom.kind == logged::abort)
    return {describe_crash(report_index, symptom)};
  if (symptom.kind == logged::peer_lost ||
      (analysis::did_work(report_index.report) && symptom.kind == logged::connect_failed &&
       analysis::is_refusal(symptom)))
    return {describe_lost_peer(report_index, symptom)};
  return {};
}

Findings check_missing_ranks(const analysis::ReportIndex& report_index) {
  Findings findings = findings_from_waits(report_index, ids::run_rank_died);
  for (Finding& finding : findings) finding.fix = "read its last output, and " + death_cause_advice(finding);
  return findings;
}

}  // namespace

Rule run_rank_died() {
  return {.id = ids::run_rank_died,
          .title = "A rank died",
          .explanation =
              "A process ended in the middle of the run: its host refuses the connection on which it had "
              "been listening. The errors of the other ranks follow from that.",
          .check = check_rank_died,
          .consequences = {ids::run_hang, ids::run_error, ids::run_interrupted},
          .check_events = check_missing_ranks,
          .check_symptom = check_logged_death};
}

}  // namespace ncclbench::diagnose::rules
