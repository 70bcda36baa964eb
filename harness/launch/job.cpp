#include "harness/launch/job.hpp"

#include <unistd.h>

#include "harness/control/exchange_json.hpp"
#include "harness/environment.hpp"
#include "harness/messages.hpp"
#include "harness/parallel.hpp"
#include "harness/probe/host.hpp"
#include "harness/probe/nvml.hpp"
#include "harness/probe/path_probe.hpp"
#include "harness/watch/signals.hpp"
#include "results/model/report_json.hpp"
#include "results/support/ranges.hpp"
#include "results/support/text.hpp"

namespace ncclbench {
namespace {

Report blank_report(const JobOptions& options, const Launcher& launcher) {
  Report report = options.heading;
  report.tool = "ncclbench";
  report.tool_version = NCCLBENCH_VERSION;
  report.run_id = random_hex(16);
  report.started_at = format_time(std::chrono::system_clock::now());
  report.launcher = launcher.name;
  report.job_id = launcher.job_id;
  report.backend = name(options.choice.mover);
  report.buffers = name(options.choice.memory);
  enter_blank_processes(report, launcher.size, options.backend.ranks_per_process());
  report.processes[static_cast<std::size_t>(launcher.rank)] = {
      .index = launcher.rank, .host = describe_host().node, .pid = ::getpid()};
  return report;
}

/// Open MPI 5's mpiexec often crashes, and loses the code, when several processes exit with an error at once.
ExitCode own_exit_code(ExitCode of_job, const Launcher& launcher) {
  const bool first_speaks_for_all = !environment({"PRTE_LAUNCHED"}).empty();
  return first_speaks_for_all && launcher.rank != 0 ? ExitCode::passed : of_job;
}

}  // namespace

Seconds start_up_allowance(int processes, Memory memory) {
  // CUDA and NCCL take tens of seconds on eight GPUs.
  return Seconds(0.1) * processes + Seconds(memory == Memory::cuda ? 60 : 0);
}

ExitCode Job::run(const JobOptions& options, const Show& show, const std::function<void(Job&)>& work) {
  MpiSession::prepare();
  catch_signals();
  Job job(options, show);
  try {
    ExitCode code{};
    try {
      job.start();
      job.gather_facts();
      if (options.measures) job.refuse_what_must_fail();
      if (job.independence_)
        job.record_.update([&](Report& report) { report.events.push_back(*job.independence_); });
      work(job);
      code = job.finish();
    } catch (const Refusal& refusal) {
      code = job.refuse(refusal);
    }
    job.watchdog_.settle(code);
    if (job.pmix_) job.pmix_->leave();
    job.mpi_->finalize();
    job.channel_.close();
    return own_exit_code(code, job.launcher_);
  } catch (const std::exception& error) {
    job.watchdog_.fail(error.what());  // nothing is destroyed, since freeing a GPU's memory could hang
  }
}

Job::Job(const JobOptions& options, Show show)
    : options_(options),
      show_(std::move(show)),
      observer_(progress_, options.timeout),
      record_(blank_report(options, launcher_), options.json_path),
      backend_(options.backend, options.choice),
      watchdog_(launcher_.rank, progress_, observer_, record_,
                {show_, [this] { abort_groups(); }, [this] { return busy_streams(); }}) {}

void Job::abort_groups() {
  const std::shared_lock lock(groups_mutex_);
  in_parallel(groups_.size(), groups_.size(), [&](std::size_t index) {
    std::next(groups_.begin(), static_cast<std::ptrdiff_t>(index))->abort();
  });
}

std::vector<bool> Job::busy_streams() {
  const std::shared_lock lock(groups_mutex_);
  std::vector<bool> busy;
  for (const Group& group : groups_) {
    const std::vector<bool> own = group.busy_streams();
    busy.resize(std::max(busy.size(), own.size()));
    for (std::size_t i = 0; i < own.size(); ++i) busy[i] = busy[i] || own[i];
  }
  return busy;
}

void Job::allow_for_start_up() {
  progress_.allow_for_start_up(start_up_allowance(launcher_.size, options_.choice.memory));
}

void Job::start() {
  progress_.enter(Phase::mpi_init);
  allow_for_start_up();
  enter_own_rdma();
  mpi_.emplace(options_.may_run_as_independent_tasks && launcher_.name == "srun" && !offers_pmi());
  progress_.enter(Phase::setup);
  allow_for_start_up();
  everyone_.emplace(mpi_control_, first_numbers(mpi_->size()), mpi_->rank());

  if (launcher_.size > 1 && mpi_->size() == 1) {
    const std::string text = fmt::format("{} is {}, but {} sees a job of one process",
                                         launcher_.size_variable, launcher_.size, mpi_version());
    if (!options_.may_run_as_independent_tasks) {
      record_.update(
          [&](Report& report) { report.events.push_back({.kind = "launch.not-one-job", .text = text}); });
      throw Refusal{ExitCode::bad_input};
    }
    continue_alone(text);
  }
  if (mpi_->size() != launcher_.size) {  // a launcher that is not known here
    record_.update([&](Report& report) {
      enter_blank_processes(report, mpi_->size(), backend_.request.ranks_per_process());
    });
  }
  watchdog_.renumber(mpi_->rank());
  if (mpi_->size() > 1) connect_control();

  const std::string run_id = broadcast(everyone(), record_.copy().run_id);
  record_.update([&](Report& report) { report.run_id = run_id; });
}

void Job::continue_alone(const std::string& reason) {
  independence_ = {.kind = "launch.not-one-job", .text = reason, .weight = Weight::drag};
  launcher_.rank = 0;
  launcher_.size = 1;
  watchdog_.renumber(0);
  record_.update(
      [&](Report& report) { enter_blank_processes(report, 1, backend_.request.ranks_per_process()); });
}

void Job::connect_control() {
  pmix_ = Pmix::join(mpi_->size());
  if (pmix_) watchdog_.use(*pmix_);
  const Rendezvous rendezvous = [&](const std::string& own) {
    progress_.step();
    return pmix_ ? pmix_->all_gather(own) : all_gather(everyone(), own);
  };
  Services services;
  answer_probes(services);
  watchdog_.answer_others(services, channel_.directory());
  channel_works_ = channel_.open(rendezvous, mpi_->rank(), std::move(services));
  if (!channel_works_) {
    record_.update([](Report& report) {
      report.notes.emplace_back(
          "the hosts cannot connect to each other's TCP ports, so nothing is probed, and in a hang each "
          "process "
          "can only give its own state");
    });
    watchdog_.use_in_part(channel_.directory());
    return;
  }
  everyone_.emplace(channel_.control(), first_numbers(mpi_->size()), mpi_->rank());
  watchdog_.use(channel_.directory());
}

void Job::agree(const std::function<void()>& check) {
  std::vector<std::pair<int, std::string>> own;
  try {
    check();
  } catch (const InputError& error) {
    own.emplace_back(everyone().self(), error.what());
  }
  const auto objections = concatenate(everyone(), std::move(own));
  progress_.step();
  if (objections.empty()) return;

  const std::string& message = objections.front().second;
  std::vector<int> objectors;
  for (const auto& [process, text] : objections) {
    if (text == message) objectors.push_back(process);
  }
  const bool obvious = objectors.size() == everyone().processes().size() || objectors == std::vector{0};
  throw Refusal{ExitCode::bad_input,
                obvious ? message : fmt::format("{}: {}", format_ranks(objectors), message)};
}

Group& Job::add_group(std::vector<int> processes, int id) {
  std::list<Group> made;  // outside the lock, since the watchdog needs that when a GPU hangs here
  made.emplace_back(everyone().subteam(std::move(processes)), id, backend_, progress_);
  const std::scoped_lock lock(groups_mutex_);
  groups_.splice(groups_.end(), made);
  return groups_.back();
}

void Job::close_group(Group& group) {
  group.close();
  const std::scoped_lock lock(groups_mutex_);
  groups_.remove_if([&](const Group& other) { return &other == &group; });
}

void Job::gather_observations() {
  const std::vector<Observation> observations = exchange_observations(everyone(), observer_.observe());
  std::vector<GpuHealth> earlier;
  record_.update([&](Report& report) { earlier = report.processes.at(everyone().place()).gpu_health; });
  const auto health = all_gather(everyone(), ask_nvml_again(earlier));
  record_.update([&](Report& report) {
    enter_observations(report, observations);
    for (std::size_t index = 0; index < health.size(); ++index)
      report.processes.at(index).gpu_health = health[index];
  });
}

void Job::probe_networks(Survey depth) {
  Report facts = record_.copy();
  if (!channel_works_ || facts.hosts.size() < 2) return;
  progress_.enter(Phase::probing);
  progress_.allow(Seconds(5));  // a dead network is waited for
  std::vector<Path> paths =
      survey_networks(everyone(), channel_.directory(), std::move(facts), depth, [&] { progress_.step(); });
  record_.update([&](Report& report) { report.paths = std::move(paths); });
}

ExitCode Job::finish() {
  progress_.enter(Phase::shutdown);
  allow_for_start_up();
  for (Group& group : groups_) group.close();
  smallest(everyone(), 0);  // the verdict waits until every process has closed
  return broadcast(everyone(), everyone().leads() ? conclude(record_.judged(record_.copy())) : ExitCode{});
}

ExitCode Job::refuse(const Refusal& refusal) {
  progress_.enter(Phase::shutdown);
  for (Group& group : groups_) group.close();
  if (everyone().leads() && !refusal.message.empty()) {
    print_message(refusal.message);
  } else if (everyone().leads() && launcher_.rank == 0) {
    Report report = record_.copy();
    report.ending = Ending::refused;
    conclude(record_.judged(std::move(report)));
  } else if (everyone().leads()) {
    std::this_thread::sleep_for(
        std::chrono::seconds(2));  // one of several jobs: its exit would cut the first short
  }
  return broadcast(everyone(), refusal.code);  // no process may exit before the message is out
}

ExitCode Job::conclude(const Report& report) {
  record_.conclude(report, show_);
  return exit_code_of(report, options_.strict);
}

}  // namespace ncclbench
