#include "results/analysis/symptoms.hpp"

#include <set>

#include "results/analysis/events.hpp"
#include "results/common/text.hpp"
#include "results/model/finding_ids.hpp"

namespace ncclbench::analysis {
namespace {

/// Without what follows a cancellation in its file: a job that is being killed prints many misleading errors.
Events symptoms_of(const Report& report) {
  Events symptoms;
  std::set<std::string> cancelled_files;
  for (const Event& event : report.events) {
    if (event.weight != Weight::fatal || !event.kind.starts_with(logged::prefix)) continue;
    const bool killed_by_kernel = event.kind == logged::crash && mentions(event, {"oom", "out of memory"});
    if (!cancelled_files.contains(event.file) || killed_by_kernel) symptoms.push_back(&event);
    if (event.kind == logged::cancelled) cancelled_files.insert(event.file);
  }
  return symptoms;
}

bool may_have_one_origin(const Event& a, const Event& b) {
  const bool other_host = !a.host.empty() && !b.host.empty() && a.host != b.host;
  const bool other_rank = a.rank && b.rank && a.rank != b.rank;
  return a.file == b.file && !other_host && !other_rank;
}

const Event* first_of(const Events& symptoms, Phrases kinds) {
  const auto found = std::find_if(symptoms.begin(), symptoms.end(),
                                  [&](const Event* event) { return has(kinds, event->kind); });
  return found == symptoms.end() ? nullptr : *found;
}

/// The first event of a kind from a process that had not already logged one of the other kinds.
const Event* first_independent_event(const Events& symptoms, std::string_view kind, Phrases provocations) {
  Events earlier;
  for (const Event* event : symptoms) {
    const auto provoked = [&](const Event* other) { return may_have_one_origin(*other, *event); };
    if (event->kind == kind && std::none_of(earlier.begin(), earlier.end(), provoked)) return event;
    if (has(provocations, event->kind)) earlier.push_back(event);
  }
  return nullptr;
}

/// A port that refuses after the job has worked, or after a peer has hung up, belonged to a rank that died.
const Event* first_stall(const Report& report, Events symptoms) {
  const Event* hang_up = first_of(symptoms, {logged::peer_lost});
  const bool worked = did_work(report);
  std::erase_if(symptoms, [&](const Event* event) {
    return event->kind == logged::connect_failed && (worked || (hang_up != nullptr && hang_up < event)) &&
           mentions(*event, {"refused"});
  });
  return first_of(symptoms, {logged::unacknowledged, logged::connect_failed, logged::timeout});
}

}  // namespace

const Event* leading_symptom(const Report& report) {
  using namespace logged;
  const Events symptoms = symptoms_of(report);
  const Event* lead = first_independent_event(symptoms, crash, {timeout, connect_failed, unacknowledged});
  if (lead == nullptr) {
    lead = first_independent_event(symptoms, exception,
                                   {timeout, connect_failed, unacknowledged, peer_lost, library_error});
  }
  if (lead == nullptr) lead = first_stall(report, symptoms);
  for (const char* kind : {peer_lost, connect_failed, library_error, logged::abort, silence, cancelled, error,
                           logged::exit, cut_off}) {
    if (lead == nullptr) lead = first_of(symptoms, {kind});
  }
  // A launcher cancels the rest once one rank has failed.
  const Event* failure = first_of(symptoms, {logged::exit});
  if (lead == nullptr || lead->kind != cancelled || failure == nullptr) return lead;
  return first_of(symptoms, {error, logged::exit});
}

const Event* hint_for(const ReportIndex& report_index, const Event& symptom) {
  const bool vague =
      has(Phrases{logged::error, logged::library_error, logged::abort, logged::exit}, symptom.kind);
  for (const Event* hint : report_index.events(logged::hint)) {
    if (vague || (hint->file == symptom.file && hint->line == symptom.line)) return hint;
  }
  return nullptr;
}

bool lacks_cause(const Report& report) {
  if (report.status == Status::ok) return false;
  const auto states_cause = [](const Event& event) {
    // A daemon failure is the least specific launch failure, so it comes last.
    return event.weight == Weight::fatal && !event.kind.starts_with(logged::prefix) &&
           event.kind != ids::launch_daemon;
  };
  if (std::any_of(report.events.begin(), report.events.end(), states_cause)) return false;
  const Event* lead = leading_symptom(report);
  return lead == nullptr || (lead->kind != logged::crash && lead->kind != logged::exception);
}

bool lacks_any_clue(const Report& report) {
  const Event* lead = leading_symptom(report);
  return lacks_cause(report) && lead != nullptr &&
         !has(Phrases{logged::connect_failed, logged::timeout, logged::unacknowledged, logged::cancelled},
              lead->kind);
}

bool failed_to_connect(const Report& report) {
  const Event* lead = leading_symptom(report);
  return lacks_cause(report) && !did_work(report) && (lead == nullptr || lead->kind != logged::peer_lost);
}

bool logged_several_versions(const ReportIndex& report_index) {
  const Events& said = report_index.events(logged::version);
  return std::any_of(said.begin(), said.end(), [&](const Event* event) {
    return detail_of({event}, "version") != detail_of({said.front()}, "version");
  });
}

bool did_work(const Report& report) {
  return std::any_of(report.events.begin(), report.events.end(),
                     [](const Event& event) { return event.kind == logged::progress; });
}

bool logged_many_hosts(const ReportIndex& report_index) {
  const auto& processes = report_index.report.processes;
  return report_index.spans_hosts() || !report_index.events(logged::many_hosts).empty() ||
         std::any_of(processes.begin(), processes.end(), [](const Process& process) {
           return process.nccl &&
                  process.nccl->nodes.value_or(has(process.nccl->transports, "NET") ? 2 : 1) > 1;
         });
}

}  // namespace ncclbench::analysis
