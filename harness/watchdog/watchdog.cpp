#include "harness/watchdog/watchdog.hpp"

#include <unistd.h>

#include <condition_variable>

#include "harness/os/descriptor_limit.hpp"
#include "harness/os/exit_timer.hpp"
#include "harness/os/signals.hpp"
#include "harness/watchdog/decision.hpp"
#include "harness/watchdog/peer_query.hpp"
#include "results/analysis/states.hpp"
#include "results/common/messages.hpp"
#include "results/common/parallel.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/outcome.hpp"

namespace ncclbench::watchdog {
namespace {

using namespace std::chrono_literals;

constexpr int unfinished_code = static_cast<int>(ExitCode::unfinished);
constexpr auto tick = 20ms;
constexpr auto time_between_probes = 5s;
constexpr auto time_for_kernels_to_end = 3s;
constexpr auto time_for_files = 8s;

bool any_contact(const std::vector<monitor::Observation>& observations, Contact contact) {
  return std::any_of(observations.begin(), observations.end(),
                     [&](const monitor::Observation& seen) { return seen.state->contact == contact; });
}

Report ended_by(Ending cause, Report report, const std::vector<monitor::Observation>& observations) {
  report.ending = cause;
  monitor::record_observations(report, observations);
  return report;
}

/// Before the processes have told each other their names, an address stands for a host.
Report with_all_hosts_named(Report report, const bootstrap::AddressBook& address_book) {
  const std::map<int, bootstrap::PeerAddress> peers = address_book.known_peers();
  const std::string own_host = report.processes.at(static_cast<std::size_t>(address_book.self)).host;
  for (Process& process : report.processes) {
    if (!process.host.empty()) continue;
    const bootstrap::PeerAddress& peer = peers.at(process.index);
    const bool is_here = peer.stack == peers.at(address_book.self).stack || peer.addresses.empty();
    process.host = is_here ? own_host : peer.addresses.front();
  }
  return report;
}

}  // namespace

Watchdog::Watchdog(int self, monitor::Progress& progress, monitor::RankMonitor& rank_monitor,
                   monitor::ReportStore& report_store, monitor::ReportOutputs& outputs, Hooks hooks)
    : self_(self),
      progress_(progress),
      rank_monitor_(rank_monitor),
      report_store_(report_store),
      outputs_(outputs),
      hooks_(std::move(hooks)) {
  thread_ = std::jthread([this](const std::stop_token& stop) {
    try {
      watch(stop);
    } catch (const std::exception& error) {
      try_to_print_message(
          fmt::format("the run did not finish, and the watchdog failed too: {}", error.what()));
      end_process(true);
    }
  });
}

void Watchdog::answer_others(bootstrap::RequestHandlers& handlers,
                             const bootstrap::AddressBook& address_book) {
  handlers.answers[bootstrap::Request::state] = [this](bootstrap::Caller /*caller*/,
                                                       const std::string& /*payload*/) {
    queried_ = Clock::now();
    monitor::Observation seen = rank_monitor_.observe_with_state();
    seen.ending = told_to_end_;
    return monitor::pack_observation(seen);
  };
  handlers.answers[bootstrap::Request::investigate] = [this](bootstrap::Caller /*caller*/,
                                                             const std::string& cause) {
    Ending none_yet = Ending::stall;
    reported_.compare_exchange_strong(none_yet, from_name<Ending>(cause).value());
    asked_about_stall_ = true;
    return std::string();
  };
  handlers.answers[bootstrap::Request::probe] = [&address_book](bootstrap::Caller /*caller*/,
                                                                const std::string& request) {
    return probe_on_request(address_book, request);
  };
  handlers.answers[bootstrap::Request::end] = [this](bootstrap::Caller /*caller*/,
                                                     const std::string& /*payload*/) {
    told_to_end_ = true;
    return std::string();
  };
  handlers.answers[bootstrap::Request::streams] = [this](bootstrap::Caller /*caller*/,
                                                         const std::string& /*payload*/) {
    return pack_busy_streams(busy_streams(0s));
  };
  handlers.answers[bootstrap::Request::abort] = [this](bootstrap::Caller /*caller*/,
                                                       const std::string& /*payload*/) {
    static const os::ExitTimer timer(45s, ExitCode::unfinished);
    abort_libraries(0s);
    return pack_busy_streams(busy_streams(time_for_kernels_to_end));
  };
  handlers.on_hang_up = [this, &address_book](int process) {
    const auto expected = [&] { return progress_.state().phase == Phase::shutdown; };
    if (expected() || address_book.connect(process, Seconds(1)).contact != Contact::gone || expected())
      return;
    Ending none_yet = Ending::stall;
    reported_.compare_exchange_strong(none_yet, Ending::peer_lost);
  };
}

void Watchdog::fail(const std::string& error) {
  progress_.fail(error);
  while (true) ::pause();
}

LocalState Watchdog::local_state() {
  const ProcessState own = progress_.state();
  const Ending reported = reported_;
  // When another process suspects a stall, being nearly stalled is enough: their clocks did not start
  // together.
  const double share = asked_about_stall_.exchange(false) ? 0.8 : 1;
  return {.reported = reported != Ending::stall ? std::optional(reported) : std::nullopt,
          .failed = !own.error.empty() || (address_book_ != nullptr && os::is_out_of_descriptors()),
          .signalled = !os::caught_signal().empty(),
          .stalled = rank_monitor_.stalled(share),
          .overdue = rank_monitor_.overdue(share),
          .starting =
              progress_.is_connecting() || (partial_address_book_ != nullptr && own.phase == Phase::setup)};
}

void Watchdog::watch(const std::stop_token& stop) {
  std::mutex unshared;
  std::condition_variable_any alarm_clock;
  FailureTimer timer;
  while (!stop.stop_requested()) {
    const auto asleep = Clock::now();
    std::unique_lock lock(unshared);
    alarm_clock.wait_for(lock, stop, tick, [] { return false; });
    const auto now = Clock::now();
    if (now - asleep > 1s)
      rank_monitor_.restart_clock();  // this process was stopped, perhaps with the whole job
    if (told_to_end_) end_process(false);
    if (aborted_) continue;  // later errors come from the abort, and another process is writing the report

    const std::optional<Ending> cause = detect_failure(local_state());
    timer.update(cause, self_, now);
    if (settled_code_ >= 0 && (cause == Ending::signal || cause == Ending::peer_lost)) ::_exit(settled_code_);
    if (!timer.is_due(now, queried_)) continue;

    // Nothing that follows may hang the process: not a driver, a full pipe or a library's abort.
    const os::ExitTimer deadline(75s, ExitCode::unfinished,
                                 "the run did not finish, and neither did its diagnosis");
    os::check_descriptors();
    const bootstrap::AddressBook* address_book = address_book_;
    Seconds pause = 1s;
    if (address_book == nullptr) {
      pause = investigate_alone(*cause);
    } else if (!delegate_to_lowest_rank(*address_book, *cause) && !told_to_end_) {
      pause = address_book->is_deputy() ? investigate(*address_book, *cause)
                                        : investigate_without_deputies(*cause);
    }
    timer.postpone(Clock::now(), pause);
  }
}

bool Watchdog::is_under_mpiexec() const { return launcher_ != nullptr && report_store_.launcher() != "srun"; }

/// Returns only where the job turns out to be slow and not hung, with the time until the next look.
Seconds Watchdog::investigate(const bootstrap::AddressBook& address_book, Ending cause) {
  const auto own = static_cast<std::size_t>(self_);
  if (cause != Ending::stall) {
    // The launcher may leave half a second, so the report is written before anything is asked.
    std::vector<monitor::Observation> alone(static_cast<std::size_t>(address_book.size),
                                            {.state = ProcessState{}});
    alone[own] = rank_monitor_.observe_with_state();
    if (!save_provisional(ended_by(cause, report_store_.snapshot(), alone))) end_process(false);
    if (cause == Ending::signal) std::this_thread::sleep_for(50ms);  // for the signal to reach the others
  }

  // mpiexec's SIGKILL comes a second after its SIGTERM, and a silent peer would take longer.
  const bool is_hurried = is_under_mpiexec();
  std::vector<monitor::Observation> observations =
      query_all_peers(address_book, [is_hurried, start = Clock::now()] {
        return is_hurried && !os::caught_signal().empty() && Clock::now() - start > 500ms;
      });
  observations[own] = rank_monitor_.observe_with_state();
  const Action action = decide(cause, observations);
  print_verbose(fmt::format(
      "the watchdog has queried every process after a {}: {}", name(cause),
      action == Action::end_run ? "the run ends"
      : action == Action::keep_waiting
          ? "some still make progress"
          : "they are still starting, so it probes the network and waits for the start-up allowance to end"));
  if (action == Action::keep_waiting) return 1s;
  Report report = ended_by(cause, with_all_hosts_named(report_store_.snapshot(), address_book), observations);
  const bool probed = action == Action::probe_network;
  if (probed) {
    if (report.is_from_accept()) return 1s;  // it leaves out the hosts that it cannot reach
    if (report.hosts.size() > 1) report.paths = probe_from_everywhere(address_book, report);
    const bool is_calling = observations[own].state->phase == Phase::measuring;
    const bool cannot_go_on =
        diagnose::shows_dead_network(report) || (is_calling && diagnose::has_unequal_algorithms(report));
    if (!cannot_go_on || !rank_monitor_.overdue(0.8)) return time_between_probes;
  }
  const auto has_heard = [](const monitor::Observation& seen) { return seen.ending; };
  if (told_to_end_ || std::any_of(observations.begin(), observations.end(), has_heard)) end_process(false);

  if (should_report_later(observations)) std::this_thread::sleep_for(5s);

  const bool explained = cause == Ending::signal || any_contact(observations, Contact::gone);
  if (!explained && save_provisional(report)) {
    if (report.hosts.size() > 1 && !probed) report.paths = probe_from_everywhere(address_book, report);
    const bool on_gpus = observations[own].state->finished_calls.has_value();
    if (cause == Ending::stall && on_gpus &&
        analysis::processes_with(report, Contact::answered).size() == observations.size() &&
        !diagnose::shows_dead_network(report))
      examine_streams(address_book, report);
  }
  conclude(std::move(report));
  told_to_end_ = true;
  broadcast_abort(address_book, observations);
  end_process(true);
}

/// If the network is cut, one process on each side reports. The one that still reaches the launcher goes
/// first. Where there is none to reach, that of the larger side does.
bool Watchdog::should_report_later(const std::vector<monitor::Observation>& observations) const {
  if (!any_contact(observations, Contact::unreachable)) return false;
  // Slurm answers on the node itself, which shows nothing.
  if (is_under_mpiexec())
    return !finishes_within(1s, [launcher = launcher_.load()] { launcher->ping_launcher(); });
  return is_on_smaller_side(observations);
}

/// For a process that is no deputy and reaches none. The deputies may be reporting beyond a cut in the
/// network, and they know more.
Seconds Watchdog::investigate_without_deputies(Ending cause) {
  for (const auto deadline = Clock::now() + 5s; Clock::now() < deadline; std::this_thread::sleep_for(tick)) {
    if (told_to_end_) end_process(false);
  }
  return investigate_alone(cause);
}

/// For a process that cannot ask the others. Returns as `investigate` does.
Seconds Watchdog::investigate_alone(Ending cause) {
  Report report = report_store_.snapshot();
  const bootstrap::AddressBook* address_book = partial_address_book_;
  std::vector<Event> unreachable;
  if (address_book != nullptr && (cause == Ending::stall || cause == Ending::error))
    unreachable = find_unreachable_hosts(*address_book, report);
  if (cause == Ending::stall && !rank_monitor_.stalled(0.8) &&
      (unreachable.empty() || !rank_monitor_.overdue(0.8)))
    return time_between_probes;

  std::vector<monitor::Observation> observations(report.processes.size(), {.state = ProcessState{}});
  monitor::Observation& own = observations[static_cast<std::size_t>(self_)] =
      rank_monitor_.observe_with_state();
  if (cause == Ending::stall && observations.size() == 1) {
    const std::vector<bool> before = busy_streams(0s);
    abort_libraries(0s);
    own.state->streams = stream_states(before, busy_streams(time_for_kernels_to_end));
  }
  report.events.insert(report.events.end(), unreachable.begin(), unreachable.end());
  report_locally(ended_by(cause, std::move(report), observations));
}

void Watchdog::report_locally(Report report) {
  const auto own = static_cast<std::size_t>(self_);
  if (report.processes.size() > 1) {
    const Process& process = report.processes[own];
    try_to_print_message(
        fmt::format("process {} on {}: {}{}", own, process.host, analysis::describe_state(*process.state),
                    os::is_out_of_descriptors() ? "; " + monitor::lack_of_descriptors().text : ""));
    // The others need a moment to print their own states, and the first process to write the report if it
    // can.
    if (self_ > 0 || report.ending == Ending::stall)
      std::this_thread::sleep_for(Seconds(1 + std::min<int>(self_, 8) * 0.3));
    if (self_ > 0 && partial_address_book_ != nullptr)
      std::this_thread::sleep_for(2s);  // its calls may time out
  }
  if (self_ == 0 || !outputs_.written_since_start()) conclude(std::move(report));
  end_process(true);
}

/// Asks on another thread, since a call into a GPU's driver may hang. Empty where that gives no answer.
std::vector<bool> Watchdog::busy_streams(Seconds wait_for_idle) const {
  const auto busy = std::make_shared<std::vector<bool>>();
  const auto query_streams = [this, busy, deadline = Clock::now() + wait_for_idle] {
    std::vector<bool> latest = hooks_.busy_streams();
    for (; has(latest, true) && Clock::now() < deadline; latest = hooks_.busy_streams())
      std::this_thread::sleep_for(tick);
    *busy = std::move(latest);
  };
  return finishes_within(wait_for_idle + 1s, query_streams) ? *busy : std::vector<bool>();
}

void Watchdog::abort_libraries(Seconds wait) {
  if (aborted_.exchange(true)) return;
  os::suspend_on_crash();
  finishes_within(wait, hooks_.abort_libraries);
}

bool Watchdog::save_provisional(Report report) {
  return outputs_.save_provisional(report_store_.judged(std::move(report)));
}

void Watchdog::conclude(Report report) {
  os::release_descriptor_reserve();
  outputs_.conclude(report_store_.judged(std::move(report)), time_for_files);
}

void Watchdog::end_process(bool is_reporter) {
  const os::ExitTimer deadline(10s, ExitCode::unfinished);
  abort_libraries(2s);
  // The reporting process's abort sets the job's exit code and removes frozen ranks, so the others let it go
  // first.
  std::this_thread::sleep_for(is_reporter ? 50ms : 3s);
  if (bootstrap::ProcessManager* launcher = launcher_; is_reporter && launcher != nullptr) {
    finishes_within(2s, [launcher] { launcher->abort_job(unfinished_code); });
  }
  ::_exit(unfinished_code);
}

}  // namespace ncclbench::watchdog
