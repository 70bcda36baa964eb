#include "harness/watch/watchdog.hpp"

#include <unistd.h>

#include <cmath>
#include <condition_variable>

#include "harness/messages.hpp"
#include "harness/parallel.hpp"
#include "harness/watch/inquiry.hpp"
#include "harness/watch/signals.hpp"
#include "results/diagnose/outcome.hpp"
#include "results/diagnose/states.hpp"
#include "results/support/text.hpp"

namespace ncclbench {
namespace {

using namespace std::chrono_literals;

constexpr int unfinished_code = static_cast<int>(ExitCode::unfinished);
constexpr auto tick = 20ms;
constexpr auto time_for_inquiry = 10s;
constexpr auto time_between_probes = 5s;
constexpr auto time_for_kernels_to_end = 3s;

/// Later processes wait a little, so that the first is usually alone in asking and is not flooded.
Seconds head_start(int process, Ending cause) {
  return Seconds(cause == Ending::stall ? 0.2 : 0.02) * std::log2(process + 1.0);
}

/// Nothing that follows may hang the process: not a file system, a full pipe or a library's abort.
void exit_at_the_latest_in(Seconds limit) {
  std::thread([limit] {
    std::this_thread::sleep_for(limit);
    ::_exit(unfinished_code);
  }).detach();
}

bool any_contact(const std::vector<Observation>& observations, Contact contact) {
  return std::any_of(observations.begin(), observations.end(),
                     [&](const Observation& seen) { return seen.state->contact == contact; });
}

bool anyone_moves(const std::vector<Observation>& observations) {
  return std::any_of(observations.begin(), observations.end(), [](const Observation& seen) {
    return seen.state->contact == Contact::answered && !seen.stalled;
  });
}

/// Whether it is only their allowance that keeps some processes from being stalled.
bool all_are_overdue(const std::vector<Observation>& observations) {
  return std::ranges::all_of(observations, [](const Observation& seen) {
    return seen.state->contact == Contact::answered ? seen.overdue : seen.state->contact != Contact::frozen;
  });
}

Report ended_by(Ending cause, Report report, const std::vector<Observation>& observations) {
  report.ending = cause;
  enter_observations(report, observations);
  return report;
}

}  // namespace

Watchdog::Watchdog(int self, Progress& progress, Observer& observer, Record& record, Hooks hooks)
    : self_(self), progress_(progress), observer_(observer), record_(record), hooks_(std::move(hooks)) {
  thread_ = std::jthread([this](const std::stop_token& stop) {
    try {
      watch(stop);
    } catch (const std::exception& error) {
      print_message(fmt::format("the run did not finish, and the watchdog failed too: {}", error.what()));
      end_process(true);
    }
  });
}

void Watchdog::answer_others(Services& services, const Directory& directory) {
  services.answers[Request::state] = [this](Caller /*caller*/, const std::string& /*payload*/) {
    questioned_ = Clock::now();
    Observation seen = observer_.observe_with_state();
    seen.ending = dismissed_;
    return pack_observation(seen);
  };
  services.answers[Request::investigate] = [this](Caller /*caller*/, const std::string& cause) {
    Ending none_yet = Ending::stall;
    reported_.compare_exchange_strong(none_yet, from_name<Ending>(cause).value());
    asked_about_stall_ = true;
    return std::string();
  };
  services.answers[Request::probe] = [&directory](Caller /*caller*/, const std::string& request) {
    return probe_on_request(directory, request);
  };
  services.answers[Request::end] = [this](Caller /*caller*/, const std::string& /*payload*/) {
    dismissed_ = true;
    return std::string();
  };
  services.answers[Request::streams] = [this](Caller /*caller*/, const std::string& /*payload*/) {
    return pack_busy_streams(busy_streams(0s));
  };
  services.answers[Request::abort] = [this](Caller /*caller*/, const std::string& /*payload*/) {
    exit_at_the_latest_in(45s);
    abort_libraries(0s);
    return pack_busy_streams(busy_streams(time_for_kernels_to_end));
  };
  services.on_hang_up = [this, &directory](int process) {
    const auto expected = [&] { return progress_.state().phase == Phase::shutdown; };
    if (expected() || directory.call(process, Seconds(1)).contact != Contact::gone || expected()) return;
    Ending none_yet = Ending::stall;
    reported_.compare_exchange_strong(none_yet, Ending::peer_lost);
  };
}

void Watchdog::fail(const std::string& error) {
  progress_.fail(error);
  while (true) ::pause();
}

std::optional<Ending> Watchdog::trouble() {
  if (reported_ != Ending::stall) return reported_;
  if (!progress_.state().error.empty()) return Ending::error;
  if (!caught_signal().empty()) return Ending::signal;
  // Another process's worry counts only if this one is nearly stalled too.
  const double share = asked_about_stall_.exchange(false) ? 0.8 : 1;
  // A start may use its whole allowance, but only while nothing shows that the network is dead.
  const bool starting = progress_.is_connecting() || partial_directory_ != nullptr;
  const bool worried = observer_.stalled(share) || (starting && observer_.overdue(share));
  return worried ? std::optional(Ending::stall) : std::nullopt;
}

void Watchdog::watch(const std::stop_token& stop) {
  std::mutex unshared;
  std::condition_variable_any alarm_clock;
  std::optional<Ending> cause;
  Clock::time_point since;
  Seconds wait{0};
  while (!stop.stop_requested()) {
    const auto asleep = Clock::now();
    std::unique_lock lock(unshared);
    alarm_clock.wait_for(lock, stop, tick, [] { return false; });
    const auto now = Clock::now();
    if (now - asleep > 1s) observer_.restart_clock();  // this process was stopped, perhaps with the whole job
    if (dismissed_) end_process(false);
    if (aborted_) continue;  // the errors that follow are no news, and the verdict is on its way

    if (const std::optional<Ending> current = trouble(); current != cause) {
      cause = current;
      since = now;
      wait = head_start(self_, cause.value_or(Ending::stall));
    }
    if (settled_code_ >= 0 && (cause == Ending::signal || cause == Ending::peer_lost)) ::_exit(settled_code_);
    const Clock::time_point questioned = questioned_;
    const bool in_others_hands = questioned > since && now - questioned < time_for_inquiry;
    if (!cause || now - since < wait || in_others_hands) continue;

    const Directory* directory = directory_;
    Seconds pause = 1s;
    if (directory == nullptr) {
      pause = investigate_alone(*cause);
    } else if (!hand_over(*directory, *cause) && !dismissed_) {
      pause = investigate(*directory, *cause);
    }
    wait = Clock::now() - since + pause;
  }
}

/// Returns only where the job turns out to be slow and not hung, with the time until the next look.
Seconds Watchdog::investigate(const Directory& directory, Ending cause) {
  const auto own = static_cast<std::size_t>(self_);
  if (cause != Ending::stall) {
    // The launcher may leave half a second, so the report is written before anything is asked.
    std::vector<Observation> alone(directory.listings.size(), {.state = ProcessState{}});
    alone[own] = observer_.observe_with_state();
    if (!publish(ended_by(cause, record_.copy(), alone), Record::Verdict::provisional)) end_process(false);
    if (cause == Ending::signal) std::this_thread::sleep_for(50ms);  // for the signal to reach the others
  }

  std::vector<Observation> observations = ask_everyone(directory);
  observations[own] = observer_.observe_with_state();
  Report report = ended_by(cause, record_.copy(), observations);
  const bool probed = cause == Ending::stall && anyone_moves(observations);
  if (probed) {
    if (!all_are_overdue(observations) || report.kind == "accept") return 1s;
    if (report.hosts.size() > 1) report.paths = probe_from_everywhere(directory, report);
    const bool is_calling = observations[own].state->phase == Phase::measuring;
    const bool cannot_go_on = shows_dead_network(report) || (is_calling && has_unequal_algorithms(report));
    if (!cannot_go_on || !observer_.overdue(0.8)) return time_between_probes;
  }
  exit_at_the_latest_in(45s);
  const auto has_heard = [](const Observation& seen) { return seen.ending; };
  if (dismissed_ || std::any_of(observations.begin(), observations.end(), has_heard)) end_process(false);

  // Each side of a cut network has a speaker. The one whose words the user will see goes first.
  Pmix* launcher = launcher_;
  if (launcher != nullptr && any_contact(observations, Contact::unreachable) &&
      !finishes_within(1s, [launcher] { launcher->visit_launcher(); })) {
    std::this_thread::sleep_for(5s);
  }

  const bool explained = cause == Ending::signal || any_contact(observations, Contact::gone);
  if (!explained && publish(report, Record::Verdict::provisional)) {
    if (report.hosts.size() > 1 && !probed) report.paths = probe_from_everywhere(directory, report);
    const bool on_gpus = observations[own].state->finished_calls.has_value();
    if (cause == Ending::stall && on_gpus &&
        processes_with(report, Contact::answered).size() == observations.size() &&
        !shows_dead_network(report))
      examine_streams(directory, report);
  }
  publish(std::move(report), Record::Verdict::last);
  dismissed_ = true;
  dismiss(directory, observations);
  end_process(true);
}

/// For a process that cannot ask the others. Returns as `investigate` does.
Seconds Watchdog::investigate_alone(Ending cause) {
  Report report = record_.copy();
  const Directory* directory = partial_directory_;
  std::vector<Event> unreachable;
  if (directory != nullptr && (cause == Ending::stall || cause == Ending::error))
    unreachable = find_unreachable_hosts(*directory, report);
  if (cause == Ending::stall && !observer_.stalled(0.8) && (unreachable.empty() || !observer_.overdue(0.8)))
    return time_between_probes;

  exit_at_the_latest_in(20s);
  std::vector<Observation> observations(report.processes.size(), {.state = ProcessState{}});
  Observation& own = observations[static_cast<std::size_t>(self_)] = observer_.observe_with_state();
  if (cause == Ending::stall && observations.size() == 1) {
    const std::vector<bool> before = busy_streams(0s);
    abort_libraries(0s);
    own.state->streams = stream_states(before, busy_streams(time_for_kernels_to_end));
  }
  report.events.insert(report.events.end(), unreachable.begin(), unreachable.end());
  speak_alone(ended_by(cause, std::move(report), observations));
}

void Watchdog::speak_alone(Report report) {
  const auto own = static_cast<std::size_t>(self_);
  if (report.processes.size() > 1) {
    const Process& process = report.processes[own];
    print_message(fmt::format("process {} on {}: {}", own, process.host, describe_state(*process.state)));
    // The others need a moment to say theirs, and the first process to write the report if it can.
    if (self_ > 0 || report.ending == Ending::stall)
      std::this_thread::sleep_for(Seconds(1 + std::min<int>(self_, 8) * 0.3));
    if (self_ > 0 && partial_directory_ != nullptr)
      std::this_thread::sleep_for(2s);  // its calls may time out
  }
  if (self_ == 0 || !record_.written_since_start()) publish(std::move(report), Record::Verdict::last);
  end_process(true);
}

/// Asks on another thread, since a call into a GPU's driver may hang. Empty where that gives no answer.
std::vector<bool> Watchdog::busy_streams(Seconds wait_for_idle) const {
  const auto busy = std::make_shared<std::vector<bool>>();
  const auto ask = [this, busy, deadline = Clock::now() + wait_for_idle] {
    std::vector<bool> latest = hooks_.busy_streams();
    for (; has(latest, true) && Clock::now() < deadline; latest = hooks_.busy_streams())
      std::this_thread::sleep_for(tick);
    *busy = std::move(latest);
  };
  return finishes_within(wait_for_idle + 1s, ask) ? *busy : std::vector<bool>();
}

void Watchdog::abort_libraries(Seconds wait) {
  if (aborted_.exchange(true)) return;
  suspend_on_crash();
  finishes_within(wait, hooks_.abort_libraries);
}

bool Watchdog::publish(Report report, Record::Verdict verdict) {
  report = record_.judged(std::move(report));
  try {
    return verdict == Record::Verdict::last ? record_.conclude(report, hooks_.show)
                                            : record_.save_verdict(report, verdict);
  } catch (const InputError& unwritable) {
    if (verdict == Record::Verdict::last) print_message(unwritable.what());
  }
  return true;
}

void Watchdog::end_process(bool speaks) {
  exit_at_the_latest_in(10s);
  abort_libraries(2s);
  // The speaker's abort sets the job's exit code and removes frozen ranks, so the others let it go first.
  std::this_thread::sleep_for(speaks ? 50ms : 3s);
  if (Pmix* launcher = launcher_; speaks && launcher != nullptr) {
    finishes_within(2s, [launcher] { launcher->abort_job(unfinished_code); });
  }
  ::_exit(unfinished_code);
}

}  // namespace ncclbench
