#include "results/diagnose/wait_findings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "results/analysis/culprits.hpp"
#include "results/analysis/symptoms.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/model/finding_ids.hpp"

namespace ncclbench::diagnose {
namespace {

using analysis::Blame;
using analysis::Culprit;
using analysis::Outcome;
using analysis::RankPlaces;
using analysis::Stop;
using analysis::Wait;
using analysis::WaitGraph;

/// A step may take this long on a GPU without a byte moving or a stack changing.
constexpr double longest_step_s = 60;

std::string_view id_for(const Blame& blame) {
  const Stop stop = blame.culprits.empty() ? Stop::on_host : blame.culprits.front().stop;
  return stop == Stop::gone         ? ids::run_rank_died
         : stop == Stop::other_call ? ids::run_collective_mismatch
                                    : ids::run_hang;
}

std::vector<std::string> hosts_of(const WaitGraph& graph, const RankPlaces& ranks) {
  std::vector<std::string> hosts;
  for (const std::size_t rank : ranks) {
    if (!graph.ranks[rank]->host.empty()) hosts.push_back(graph.ranks[rank]->host);
  }
  return sorted_unique(std::move(hosts));
}

/// "rank 11 on gpu-07". The name of a rank without a number has its host already.
std::string name_with_hosts(const WaitGraph& graph, const RankPlaces& ranks) {
  return analysis::name_ranks(graph, ranks) +
         (graph.ranks[ranks.front()]->rank ? on_hosts(hosts_of(graph, ranks)) : "");
}

bool is_one_rank(const WaitGraph& graph, const RankPlaces& ranks) {
  return ranks.size() == 1 && graph.ranks[ranks.front()]->unnamed_ranks.value_or(1) == 1;
}

/// The shortest time for which any rank's data has not moved.
std::optional<double> idle_time_s(const JobState& job) {
  std::optional<double> least;
  for (const RankState& rank : job.ranks) {
    if (rank.idle_s && (!least || rank.idle_s < least)) least = rank.idle_s;
  }
  return least;
}

std::string_view words_for(Stop stop, const RankState& first, bool is_one) {
  switch (stop) {
    case Stop::frozen:
      if (first.kernel_wait == stopped_thread) return is_one ? "is not running" : "are not running";
      return "stopped answering NCCL's RAS";
    case Stop::gone: return is_one ? "is gone" : "are gone";
    case Stop::on_host:
      if (first.busy) return is_one ? "is busy on the host" : "are busy on the host";
      return "stopped on the host";
    case Stop::on_gpu: return is_one ? "stopped on its GPU" : "stopped on their GPUs";
    case Stop::no_record: return is_one ? "has stopped or is gone" : "have stopped or are gone";
    case Stop::other_call: break;
  }
  return "made another call than the rest";
}

/// What the culprit's own records say.
std::string describe_culprit(const WaitGraph& graph, const Culprit& culprit) {
  const RankState& rank = *graph.ranks[culprit.rank];
  std::vector<std::string> facts;
  if (!rank.contact_detail.empty()) facts.push_back(rank.contact_detail);
  if (facts.empty() && culprit.stop == Stop::no_record) facts.emplace_back("left no dump");
  if (culprit.stop == Stop::other_call) return rank.unusual_call;
  if (const auto late = graph.late.find(culprit.rank); late != graph.late.end()) {
    const auto& [call, delay_s] = late->second;
    return fmt::format("made {} {} only {:.0f} s after its peers, when they had timed out", call->operation,
                       call->sequence, delay_s);
  }
  if (culprit.stop == Stop::on_gpu) {
    const Wait& wait = graph.waits[graph.waits_of[culprit.rank].front()];
    const std::string code = std::ranges::find(rank.calls, CallState::pending, &Call::state)->code;
    return fmt::format("has not finished {}{}, but {} {}", graph.describe(wait),
                       code.empty() ? "" : ", at " + code, analysis::name_ranks(graph, wait.finished),
                       wait.finished.size() == 1 ? "has" : "have");
  }
  if (const std::string place = analysis::describe_stack(rank);
      !place.empty() && (!rank.stack.empty() || facts.empty()))
    facts.push_back("is in " + place);
  if (culprit.stop == Stop::on_host && rank.has_dump) {
    facts.emplace_back("has no call pending");
    if (!rank.calls.empty() && !rank.calls.back().code.empty() && rank.stack.empty())
      facts.back() +=
          fmt::format("; its last was {} at {}", rank.calls.back().operation, rank.calls.back().code);
  } else if (culprit.stop == Stop::on_host && !rank.groups.empty()) {
    facts.emplace_back(graph.job.movement == Movement::still
                           ? "has launched fewer collectives, and no more since"
                           : "has launched fewer collectives");
  }
  return fmt::format("{}", fmt::join(facts, ", and "));
}

/// One line for all the ranks that wait, and their number.
std::pair<std::string, std::size_t> fold_waiters(const WaitGraph& graph, const RankPlaces& culprits) {
  constexpr std::size_t most_calls = 2;
  const std::set<std::size_t> blamed(culprits.begin(), culprits.end());
  const auto is_blamed = [&](std::size_t rank) { return blamed.contains(rank); };
  std::set<std::size_t> all;
  std::vector<const Wait*> direct;
  for (const Wait& wait : graph.waits) {
    std::ranges::remove_copy_if(wait.waiters, std::inserter(all, all.end()), is_blamed);
    if (std::ranges::any_of(wait.awaited, is_blamed) && !std::ranges::all_of(wait.waiters, is_blamed))
      direct.push_back(&wait);
  }
  // The largest call that waits for nobody else shows the cause best.
  const auto worth = [&](const Wait* wait) {
    return std::pair(std::ranges::all_of(wait->awaited, is_blamed), wait->waiters.size());
  };
  std::stable_sort(direct.begin(), direct.end(),
                   [&](const Wait* a, const Wait* b) { return worth(a) > worth(b); });
  std::set<std::size_t> rest = all;
  std::vector<std::string> parts;
  for (std::size_t place = 0; place < std::min(direct.size(), most_calls); ++place) {
    const Wait& wait = *direct[place];
    RankPlaces waiters = wait.waiters;
    std::erase_if(waiters, is_blamed);
    for (const std::size_t rank : waiters) rest.erase(rank);
    parts.push_back(
        fmt::format("{} {} in {}{}", analysis::name_ranks(graph, waiters),
                    is_one_rank(graph, waiters) ? "waits" : "wait", graph.describe(wait),
                    wait.call == nullptr || wait.call->code.empty() ? "" : ", at " + wait.call->code));
  }
  if (!parts.empty() && !rest.empty())
    parts.push_back(fmt::format("{} {} in other calls", count_of(rest.size(), "more rank"),
                                rest.size() == 1 ? "waits" : "wait"));
  const bool is_counted = std::ranges::none_of(
      all, [&](std::size_t rank) { return graph.ranks[rank]->unnamed_ranks.has_value(); });
  return {fmt::format("{}", fmt::join(parts, "; ")), is_counted ? all.size() : 0};
}

std::string advice_for(Stop stop, const RankState& rank) {
  const std::string pid = rank.pid ? std::to_string(*rank.pid) : "";
  const std::string where = rank.host.empty() ? "on its host" : "on " + rank.host;
  if (stop == Stop::on_gpu)
    return where + ", look for an Xid and check that GPU: dmesg -T | grep Xid; nvidia-smi -q";
  if (stop == Stop::frozen && rank.kernel_wait == stopped_thread)
    return fmt::format(
        "{}, see what stopped it (a signal, a debugger or a frozen cgroup); after a signal, kill -CONT {} "
        "resumes it",
        where, pid);
  if (stop == Stop::no_record)
    return "read that rank's last output, and its host's dmesg -T. While the job hangs, ncclbench inspect "
           "shows where it is";
  if (rank.busy) return "it may only be slow, as when it writes a checkpoint: look again in a minute";
  if (rank.activity == Activity::host)
    return fmt::format(
        "look at what that rank reads, and at its storage and its loader's workers {}: ps -o "
        "pid,stat,wchan:30,cmd --ppid {}; dmesg -T | grep -iE 'nfs|lustre|i/o error'",
        where, pid.empty() ? "PID" : pid);
  if (!rank.code.empty())
    return fmt::format("read the code at {}\n{}", rank.code, stack_advice(rank.host, pid));
  return stack_advice(rank.host, pid);
}

Finding describe_culprits(const WaitGraph& graph, const Blame& blame, Grade grade) {
  constexpr std::size_t most_described = 3;
  Finding finding{.severity = Severity::error, .guess = blame.is_guess};
  RankPlaces all;
  std::map<Stop, RankPlaces> by_stop;
  for (const Culprit& culprit : blame.culprits) {
    const RankState& rank = *graph.ranks[culprit.rank];
    if (rank.rank) finding.ranks.push_back(*rank.rank);
    all.push_back(culprit.rank);
    by_stop[culprit.stop].push_back(culprit.rank);
    if (const std::string facts = all.size() <= most_described ? describe_culprit(graph, culprit) : "";
        !facts.empty())
      add_evidence(finding, grade, fmt::format("{} {}", analysis::name_ranks(graph, {culprit.rank}), facts));
  }
  finding.hosts = hosts_of(graph, all);
  std::vector<std::string> parts;
  std::vector<std::string> fixes;
  for (const auto& [stop, ranks] : by_stop) {
    const RankState& first = *graph.ranks[ranks.front()];
    parts.push_back(fmt::format("{} {}", name_with_hosts(graph, ranks),
                                words_for(stop, first, is_one_rank(graph, ranks))));
    fixes.push_back(advice_for(stop, first));
  }
  finding.summary = fmt::format("{}", fmt::join(parts, ", "));
  finding.fix = fmt::format("{}", fmt::join(fixes, "\n"));
  if (by_stop.contains(Stop::other_call)) {
    if (blame.is_tie) finding.summary = name_with_hosts(graph, all) + " do not make the same calls";
    return finding;
  }
  const auto [waiting, count] = fold_waiters(graph, all);
  if (!waiting.empty()) add_evidence(finding, Grade::declared, waiting);
  if (count > 0 && !waiting.empty()) {
    finding.summary += fmt::format(
        ", and {} for {}", count == 1 ? "another rank waits" : fmt::format("{} other ranks wait", count),
        all.size() == 1 ? "it" : "them");
  } else if (all.size() < graph.ranks.size() && graph.job.movement == Movement::still) {
    finding.summary += ", and the others wait";
  }
  if (std::ranges::all_of(all, [&](std::size_t rank) { return graph.ranks[rank]->busy; }))
    finding.severity = Severity::warning;
  return finding;
}

Finding describe_common_call(const WaitGraph& graph, const Blame& blame) {
  Finding finding{
      .severity = Severity::error, .summary = "all ranks are in the same call", .guess = blame.is_guess};
  std::vector<std::string> hosts;
  if (const Wait* wait = blame.wait) {
    hosts = hosts_of(graph, wait->waiters);
    const bool is_whole_job = wait->waiters.size() == graph.ranks.size();
    if (!is_whole_job)
      finding.summary =
          name_with_hosts(graph, wait->waiters) +
          (wait->waiters.size() == 1 ? " is in a call that every rank of its group has made"
                                     : " are in a call that every rank of their group has made");
    add_evidence(
        finding, Grade::declared,
        fmt::format("{} does not end{}{}", graph.describe(*wait),
                    wait->call->code.empty() ? "" : ", at " + wait->call->code,
                    wait->finished.empty() ? ""
                                           : fmt::format(", although it has for {}",
                                                         analysis::name_ranks(graph, wait->finished))));
  }
  const bool without_gpus =
      graph.job.uses_gpus == false || (blame.wait != nullptr && graph.is_on_gloo(blame.wait->group));
  finding.summary += without_gpus ? ", so the network is at fault" : ", so the network or a GPU is at fault";
  finding.fix = fmt::format(
      "look for a link that went down{}{}: dmesg -T | grep -iE '{}link (is )?down'\n"
      "then run ncclbench accept on those hosts, which names a bad host or pair",
      without_gpus ? "" : " or an Xid", on_hosts(hosts), without_gpus ? "" : "xid|");
  if (blame.wait == nullptr)
    finding.fix +=
        "\nstacks show no sizes or groups, so the calls may still differ: Flight Recorder dumps tell";
  return finding;
}

/// The one check that would tell more.
std::string next_check(const Report& report, const WaitGraph& graph) {
  const auto any_rank = [&](const auto& test) { return std::ranges::any_of(graph.job.ranks, test); };
  const bool has_dumps = any_rank([](const RankState& rank) { return rank.has_dump; });
  if (!report.is_from_inspect()) {
    return has_dumps
               ? "give the dumps of all ranks, from one moment, to ncclbench explain, and the job's logs too"
               : "Flight Recorder dumps show which call each rank waits in: ncclbench inspect --dump asks "
                 "for them";
  }
  if (graph.job.ranks.size() < graph.ranks.size())
    return "inspect all the job's hosts: ncclbench inspect --hostfile FILE, or --job ID under Slurm";
  if (!any_rank([](const RankState& rank) { return !rank.stack.empty(); }))
    return "for a job in Python, install py-spy and inspect again as root; for any job on NCCL, add --ras";
  if (has_dumps) return "inspect again in a minute, and compare";
  if (report.backend == "gloo")
    return "Flight Recorder dumps show which call each rank waits in. A job on Gloo has to write them "
           "itself, or serve the pipe for --dump";
  return fmt::format(
      "ncclbench inspect --dump shows which call each rank waits in, if the job has the Flight Recorder's "
      "pipe{}",
      report.uses_nccl() ? "; --ras needs no setting" : "");
}

Finding ask_for_second_look(const Report& report, const WaitGraph& graph, Finding finding) {
  const bool is_from_ras = !graph.waits.empty() && graph.waits.front().call == nullptr;
  return {
      .severity = Severity::info,
      .summary =
          is_from_ras
              ? "the ranks' call counts differ, but one RAS report cannot tell a running job from a hung one"
              : "this does not show whether the job hangs: a running job can look the same",
      .evidence =
          is_from_ras
              ? std::vector<Evidence>{{Grade::declared,
                                       "so far, " + name_with_hosts(graph, graph.waits.front().awaited) +
                                           " launched the fewest calls in " +
                                           graph.describe_group(graph.waits.front().group)}}
              : std::move(finding.evidence),
      .fix = is_from_ras ? "run ncclras again a minute later, and give both reports to ncclbench explain"
             : report.is_from_inspect() ? next_check(report, graph)
             : graph.job.ranks.size() < graph.ranks.size() && !graph.waits.empty()
                 ? "give the dumps of all ranks to ncclbench explain, and the job's logs too"
                 : "if the job has printed nothing since, take them again, or run ncclbench inspect"};
}

bool may_be_long_step(const WaitGraph& graph, const Blame& blame, std::optional<double> idle_s) {
  const auto any_rank = [&](const auto& test) { return std::ranges::any_of(graph.job.ranks, test); };
  if (!graph.waits.empty() || any_rank([](const RankState& rank) {
        return rank.timed_out || rank.contact == Contact::frozen || rank.contact == Contact::gone;
      }))
    return false;
  if (most_ranks_are_busy(graph.job)) return true;
  if (idle_s >= longest_step_s) return false;
  if (blame.culprits.empty())
    return any_rank([](const RankState& rank) {
      return rank.kernel_wait == running_thread || rank.activity == Activity::other;
    });
  return blame.is_guess && !any_rank([](const RankState& rank) { return rank.activity != Activity::other; });
}

/// A rank that crashed or raised an error holds the others up too, and its log says why.
bool log_names_the_cause(const Report& report) {
  const Event* lead = analysis::leading_symptom(report);
  return lead != nullptr && (lead->kind == logged::crash || lead->kind == logged::exception);
}

}  // namespace

std::string stack_advice(const std::string& host, const std::string& pid) {
  return fmt::format(
      "on {0}, see where the process waits: py-spy dump --native --pid {1}, or gdb -p {1} -batch -ex bt",
      host.empty() ? "its host" : host, pid.empty() ? "PID" : pid);
}

Findings findings_from_waits(const analysis::ReportIndex& report_index, std::string_view id) {
  const Report& report = report_index.report;
  if (!report.job_state) return {};
  const WaitGraph graph(*report.job_state);
  const Blame blame = analysis::find_culprits(graph);
  if (blame.outcome == Outcome::no_hang || id_for(blame) != id ||
      (id != ids::run_collective_mismatch && log_names_the_cause(report)))
    return {};

  const Grade grade = report.is_from_inspect() ? Grade::observed : Grade::declared;
  Finding finding = blame.outcome == Outcome::culprits ? describe_culprits(graph, blame, grade)
                    : blame.outcome == Outcome::same_call
                        ? describe_common_call(graph, blame)
                        : Finding{.severity = Severity::error,
                                  .summary =
                                      "the job stands still, and what is known of its ranks does not show "
                                      "which one holds it up",
                                  .fix = next_check(report, graph)};
  for (const std::string& reason : blame.reasons) add_evidence(finding, grade, reason);
  if (blame.may_be_moving) return {ask_for_second_look(report, graph, std::move(finding))};

  const std::optional<double> idle_s = idle_time_s(graph.job);
  if (idle_s && graph.job.movement == Movement::still)
    finding.evidence.push_back(
        {Grade::observed, fmt::format("no data has moved between the ranks for {:.0f} s", *idle_s)});
  if (may_be_long_step(graph, blame, idle_s)) {
    finding.severity = Severity::warning;
    finding.guess = true;
    finding.fix =
        fmt::format("a long step looks the same: watch for longer, with ncclbench inspect --duration {}s\n{}",
                    longest_step_s, finding.fix);
  }
  return {finding};
}

}  // namespace ncclbench::diagnose
