#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "harness/control/directory.hpp"
#include "harness/control/pmix.hpp"
#include "harness/control/server.hpp"
#include "harness/watch/observer.hpp"
#include "harness/watch/record.hpp"

namespace ncclbench {

/// The one way out of a run that does not finish: a stall, an error, a dead peer or a signal.
///
/// The first process that still answers speaks for the job. It asks the others for their state, has the paths
/// probed, writes the report and ends everyone. Its thread needs neither MPI nor NCCL for any of that.
class Watchdog {
 public:
  struct Hooks {
    std::function<void(const Report&)> show;
    std::function<void()> abort_libraries;
    std::function<std::vector<bool>()> busy_streams;  // by rank
  };

  /// `self` is this process's place in the report.
  Watchdog(int self, Progress& progress, Observer& observer, Record& record, Hooks hooks);

  /// Adds the answers that other watchdogs need. `directory` must be complete before the first question
  /// comes.
  void answer_others(Services& services, const Directory& directory);

  /// Until these are called, each process can only speak of itself.
  void use(const Directory& directory) { directory_ = &directory; }
  void use_in_part(const Directory& directory) { partial_directory_ = &directory; }  // some calls fail
  void use(Pmix& launcher) { launcher_ = &launcher; }

  /// For a launcher whose variables are not known, so that only MPI can tell.
  void renumber(int self) { self_ = self; }

  /// The verdict is out, and only MPI_Finalize is left. A launcher signals the last processes as soon as the
  /// first has exited with a failure, which must not change that verdict.
  void settle(ExitCode code) { settled_code_ = static_cast<int>(code); }

  /// Hands an error to the watchdog, which ends the process.
  [[noreturn]] void fail(const std::string& error);

 private:
  void watch(const std::stop_token& stop);
  std::optional<Ending> trouble();
  Seconds investigate(const Directory& directory, Ending cause);
  Seconds investigate_alone(Ending cause);
  [[noreturn]] void speak_alone(Report report);
  std::vector<bool> busy_streams(Seconds wait_for_idle) const;
  void abort_libraries(Seconds wait);
  bool publish(Report report, Record::Verdict verdict);
  [[noreturn]] void end_process(bool speaks);

  std::atomic<int> self_;
  Progress& progress_;
  Observer& observer_;
  Record& record_;
  const Hooks hooks_;
  std::atomic<const Directory*> directory_ = nullptr;
  std::atomic<const Directory*> partial_directory_ = nullptr;
  std::atomic<Pmix*> launcher_ = nullptr;
  std::atomic<int> settled_code_ = -1;

  // Set by the threads that answer other processes.
  std::atomic<bool> asked_about_stall_ = false;
  std::atomic<Ending> reported_ = Ending::stall;  // anything else is final
  std::atomic<Clock::time_point> questioned_{};
  std::atomic<bool> dismissed_ = false;
  std::atomic<bool> aborted_ = false;

  std::jthread thread_;
};

}  // namespace ncclbench
