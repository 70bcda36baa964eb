#pragma once

#include <cstdio>
#include <functional>
#include <list>
#include <shared_mutex>

#include "harness/backend/mpi_session.hpp"
#include "harness/control/mpi_control.hpp"
#include "harness/control/side_channel.hpp"
#include "harness/launch/launcher.hpp"
#include "harness/launch/roster.hpp"
#include "harness/measure/group.hpp"
#include "harness/probe/survey.hpp"
#include "harness/watch/watchdog.hpp"
#include "results/support/files.hpp"

namespace ncclbench {

/// What every command that runs under a launcher is told.
struct JobOptions {
  Report heading;  // the fields that the command line decides: kind, label, command, timing, options
  std::string json_path;
  Seconds timeout{60};
  bool strict = false;
  BackendRequest backend;
  BackendChoice choice{Mover::mpi, Memory::host};
  bool measures =
      true;  // false for a command that only looks, and so goes on where a GPU or a setting is wrong
  bool tolerates_sick_hosts = false;          // they are left out, and NCCL runs in child processes
  bool may_run_as_independent_tasks = false;  // as nccl-tests does when it is built without MPI
  std::string refusal;  // why the command line is no good: it is said once for the whole job

  std::FILE* text() const { return screen_beside(json_path); }
};

/// What a start-up or shutdown may take beyond the timeout.
Seconds start_up_allowance(int processes, Memory memory);

/// One process of a job, from before MPI_Init to its exit code. Its methods need every process unless they
/// say not.
class Job {
 public:
  using Show = std::function<void(const Report&)>;

  /// Starts the job, does the work, and has one process write and show the report. Whatever goes wrong, it
  /// either returns or the watchdog ends the process.
  static ExitCode run(const JobOptions& options, const Show& show, const std::function<void(Job&)>& work);

  /// Runs a check that may throw InputError. If it does on any process, the job ends with one message.
  void agree(const std::function<void()>& check);

  /// A group of these processes, which the job closes or aborts. It needs no other process until it connects.
  Group& add_group(std::vector<int> processes, int id);

  /// Closes a group before the job ends. It needs that group's processes.
  void close_group(Group& group);

  /// Enters each process's traffic, NCCL's log, the processors' use and the GPUs' health in the report.
  void gather_observations();
  void probe_networks(Survey depth);

  /// Adds to the timeout for a phase that takes longer the larger the job is.
  void allow_for_start_up();

  const Team& everyone() const { return *everyone_; }
  const Backend& backend() const { return backend_; }
  const Placement& placement() const { return placement_; }
  Seconds timeout() const { return options_.timeout; }
  /// Null where the processes cannot call each other.
  const Directory* directory() const { return channel_works_ ? &channel_.directory() : nullptr; }
  Progress& progress() { return progress_; }
  Record& record() { return record_; }
  Observer& observer() { return observer_; }

 private:
  /// Thrown on every process at once.
  struct Refusal {
    ExitCode code;
    std::string message;  // empty where the report's findings say it
  };

  Job(const JobOptions& options, Show show);

  void abort_groups();
  std::vector<bool> busy_streams();
  void start();
  void continue_alone(const std::string& reason);
  void enter_own_rdma();
  void connect_control();
  void gather_facts();
  void open_backend(Process& self, std::vector<Event>& faults);
  void ask_about_gpus(Process& self) const;
  void refuse_what_must_fail();
  ExitCode finish();
  ExitCode refuse(const Refusal& refusal);
  ExitCode conclude(const Report& report);

  const JobOptions& options_;
  const Show show_;
  Launcher launcher_ = detect_launcher();
  Progress progress_;
  Observer observer_;
  Record record_;
  Backend backend_;
  Placement placement_;
  std::optional<Event> independence_;  // why this task runs without the launcher's other tasks

  std::optional<MpiSession> mpi_;
  std::unique_ptr<Pmix> pmix_;
  MpiControl mpi_control_;
  std::optional<Team> everyone_;
  std::shared_mutex groups_mutex_;
  std::list<Group> groups_;

  // The channel's threads call the watchdog, so `run` closes it before either is destroyed.
  SideChannel channel_;
  bool channel_works_ = false;
  Watchdog watchdog_;
};

}  // namespace ncclbench
