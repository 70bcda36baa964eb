#include "bench/sagemaker/training_job.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "bench/sagemaker/job_errors.hpp"
#include "bench/sagemaker/outcome.hpp"
#include "bench/sagemaker/ranks.hpp"
#include "bench/sagemaker/rendezvous.hpp"
#include "harness/launcher/captured.hpp"
#include "harness/launcher/mpiexec.hpp"
#include "harness/os/signals.hpp"
#include "results/common/files.hpp"
#include "results/common/text.hpp"
#include "results/reporters/formats.hpp"

namespace ncclbench::sagemaker {
namespace {

namespace fs = std::filesystem;

constexpr auto time_to_part = std::chrono::seconds(5);
constexpr auto time_for_last_word = std::chrono::seconds(30);  // of the 120 s between SIGTERM and SIGKILL

/// A directory for this user alone, which goes with the job.
class PrivateDir {
 public:
  PrivateDir() {
    std::string pattern = fs::temp_directory_path() / "ncclbench-XXXXXX";
    if (::mkdtemp(pattern.data()) == nullptr)
      throw std::system_error(errno, std::generic_category(), "cannot make " + pattern);
    path = pattern;
  }
  PrivateDir(const PrivateDir&) = delete;
  ~PrivateDir() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  fs::path path;
};

/// A channel is always a directory, and of a directory `replay` reads only the traces: not a list of tensors.
fs::path workload_in(const fs::path& channel) {
  if (!fs::is_directory(channel)) throw InputError("replay needs its input in " + channel.string());
  const std::vector<fs::path> files(fs::directory_iterator(channel), fs::directory_iterator{});
  return files.size() == 1 ? files.front() : channel;
}

class TrainingJob {
 public:
  explicit TrainingJob(const JobLayout& layout) : layout_(layout) {}

  JobOutcome run(const Argv& assignments, const OptionLister& options_of) {
    try {
      read_config(assignments, options_of);
      prepare_host();
      return resources_.is_leader() ? lead() : follow();
    } catch (const JobError& job_error) {
      return give_up(job_error.finding);
    } catch (const os::Interrupted&) {
      return give_up(job_stopped(os::caught_signal(), resources_.current_host));
    } catch (const std::exception& error) {
      return outcome_of(error);
    }
  }

  void stop_workers(const JobOutcome& outcome) {
    for (KeepaliveConnection& worker : workers_) worker.tell(pack_outcome(outcome));
    const auto deadline = Clock::now() + time_to_part;
    for (KeepaliveConnection& worker : workers_) worker.await_end(deadline);
  }

 private:
  void read_config(const Argv& assignments, const OptionLister& options_of) {
    resources_ = read_resources(readers::TextSource(layout_.config() / "resourceconfig.json"));
    Settings hyperparameters = parse_hyperparameters(assignments);
    if (const fs::path file = layout_.config() / "hyperparameters.json"; fs::exists(file))
      hyperparameters.merge(read_hyperparameters(readers::TextSource(file)));
    request_ = training_request(hyperparameters, options_of(requested_command(hyperparameters)), layout_);
    if (request_.command == "replay")
      request_.arguments.insert(request_.arguments.begin(), workload_in(layout_.workload()));
  }

  void prepare_host() {
    fs::current_path(layout_.output());  // so that a file which a hyperparameter names is uploaded
    ::setenv("NCCLBENCH_NODE", resources_.current_host.c_str(), 1);
    dir_.emplace();
    if (resources_.hosts.size() == 1) return;
    server_.emplace(dir_->path, resources_.current_host);
    fmt::print(
        stderr, "ncclbench: {} waits up to {:g} s for {}\n", resources_.current_host, request_.wait.count(),
        resources_.is_leader() ? count_of(resources_.hosts.size() - 1, "other host") : resources_.leader());
  }

  JobOutcome lead() {
    if (server_) {
      receive_workers(resources_, request_, *server_, workers_);
      log_in_with(server_->client_config());
    }
    return publish(run_ranks(resources_, request_, workers_, dir_->path / "hostfile", layout_.progress()));
  }

  /// After a signal this host stays until the first has ended the job, or its ranks would seem to have died.
  JobOutcome follow() {
    KeepaliveConnection leader = connect_to_leader(resources_, request_, *server_);
    std::optional<Clock::time_point> deadline;
    bool has_testified = false;
    while (!deadline || Clock::now() < *deadline) {
      if (const std::optional<std::string> word = leader.listen(Seconds(0.1))) return unpack_outcome(*word);
      has_testified = has_testified || pass_on_report(leader);
      if (deadline || os::caught_signal().empty()) continue;
      leader.tell(os::caught_signal());
      deadline = Clock::now() + time_for_last_word;
    }
    throw os::Interrupted(os::caught_signal());
  }

  /// A rank on this host writes a report only where it has had to report in place of rank 0.
  bool pass_on_report(KeepaliveConnection& leader) const {
    const std::string text = read_file(layout_.progress()).value_or("");
    const std::optional<Report> report = launcher::captured_report(text);
    if (!report || report->status == Status::running) return false;
    leader.tell(text);
    return true;
  }

  JobOutcome give_up(const Finding& cause) const {
    const Report report = ended_early(launcher::report_without_ranks(), cause);
    return resources_.is_leader() ? publish(report) : outcome_of(report, request_.strict);
  }

  JobOutcome publish(const Report& report) const {
    const auto write = [&] {
      for (const fs::path& file : {layout_.report(), layout_.page()})
        write_file(file,
                   reporters::choose_format("", file.string()).of_reports({report}, reporters::Color::off));
    };
    try {
      write_and_show(write, [&] { print(stdout, metric_lines(report)); });
      return outcome_of(report, request_.strict);
    } catch (const InputError& unwritable) {
      return outcome_of(unwritable);
    }
  }

  const JobLayout& layout_;
  Resources resources_;
  TrainingRequest request_;
  std::optional<PrivateDir> dir_;
  std::optional<SshServer> server_;
  std::vector<KeepaliveConnection> workers_;
};

void clear_output(const JobLayout& layout) {
  for (const fs::path& file : {layout.report(), layout.page(), layout.progress(), layout.failure()}) {
    std::error_code error;
    fs::create_directories(file.parent_path(), error);
    if (!error) fs::remove(file, error);
    if (error) throw InputError(fmt::format("cannot write {}: {}", file.string(), error.message()));
  }
}

void leave_outcome(const JobLayout& layout, const JobOutcome& outcome) {
  std::error_code ignored;
  fs::remove(layout.progress(), ignored);
  if (layout.processing) write_file(layout.properties(), outcome.properties);
  if (outcome.code == ExitCode::passed) return;
  fmt::print(stderr, "ncclbench: {}\n", outcome.failure);
  write_file(layout.failure(), outcome.failure);
}

}  // namespace

ExitCode run_training_job(const JobLayout& layout, const Argv& assignments, const OptionLister& options_of) {
  os::catch_signals();
  clear_output(layout);
  TrainingJob job(layout);
  const JobOutcome outcome = job.run(assignments, options_of);
  // The files come first: SageMaker ends all hosts once one has failed.
  leave_outcome(layout, outcome);
  job.stop_workers(outcome);
  return layout.processing ? ExitCode::passed : outcome.code;
}

}  // namespace ncclbench::sagemaker
