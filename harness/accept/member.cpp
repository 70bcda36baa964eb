// The child process that does one rank's NCCL work in an acceptance test. It uses no MPI.

#include <fmt/ranges.h>
#include <sys/prctl.h>

#include <csignal>
#include <filesystem>

#include "harness/accept/child_run.hpp"
#include "harness/accept/member_json.hpp"
#include "harness/probe/process.hpp"
#include "harness/probe/rdma_ports.hpp"
#include "results/diagnose/predict/nccl_algorithms.hpp"
#include "results/diagnose/states.hpp"
#include "results/support/text.hpp"

namespace ncclbench {
namespace {

/// MPI leaves its sockets open across exec, and they would count as this process's traffic.
void close_inherited_files() {
  std::vector<int> inherited;
  for (const auto& file : std::filesystem::directory_iterator("/proc/self/fd"))
    inherited.push_back(parse_number<int>(file.path().filename().string()).value_or(0));
  for (const int fd : inherited) {
    if (fd > member_socket) ::close(fd);
  }
}

MemberOrder receive_order(Stream& parent) {
  const std::optional<Frame> frame = parent.receive(Seconds(30));
  if (!frame) throw InputError(fmt::format("{} is only for ncclbench accept to call", member_command));
  auto order = unpack<MemberOrder>(frame->payload);
  if (!order.adapter.empty()) {
    const std::string port = contains(order.adapter, ":") ? order.adapter : order.adapter + ":1";
    ::setenv("NCCL_IB_HCA", ("=" + port).c_str(), 1);
  }
  if (order.is_subgroup) {
    if (!nccl_algo_allows_ring_or_tree(value_of(describe_process().settings, "NCCL_ALGO")))
      ::setenv("NCCL_ALGO", "Ring,Tree,NVLS", 1);  // set and not removed, since it may come from nccl.conf
    for (const char* variable : whole_job_settings) ::unsetenv(variable);
  }
  if (!order.over_network) return order;
  for (const char* variable : {"NCCL_P2P_DISABLE", "NCCL_SHM_DISABLE"}) ::setenv(variable, "1", 1);
  for (const char* variable : {"NCCL_MNNVL_ENABLE", "NCCL_NVLS_ENABLE"}) ::setenv(variable, "0", 1);
  return order;
}

class GroupMember {
 public:
  [[noreturn]] void run() {
    Process self = describe_process();
    observer_.capture_nccl_log(self.settings, stderr);
    observer_.watch_sockets();
    observer_.watch_ports(list_rdma_ports());
    const std::jthread heart([this] { beat(); });
    try {
      finish({.rows = work(self)});
    } catch (const std::exception& error) {
      finish({.failure = error.what()});
    }
  }

 private:
  std::vector<Row> work(Process& self) {
    enter_slow_phase(Phase::setup);
    backend_.take_gpus(self, 0);
    backend_.load_library(self);
    const auto meet = [this](const std::string& own) { return wait_for_parent(MemberState::meeting, own); };
    if (!channel_.open(meet, order_.place, {}))
      throw std::runtime_error("the hosts cannot connect to each other");

    group_.emplace(Team(channel_.control(), first_numbers(order_.members), order_.place), 0, backend_,
                   progress_);
    enter_slow_phase(Phase::communicator_init);
    group_->connect({.config = nccl_tests_config(backend_.nccl(), std::nullopt, false)});
    group_->allocate(order_.bytes, 0, Registration::none);
    wait_for_parent(MemberState::ready, "");
    std::vector<Row> rows = measure_latency_and_bandwidth(*group_, Mover::nccl, order_.over_network);
    enter_slow_phase(Phase::shutdown);
    group_->close();
    return rows;
  }

  void enter_slow_phase(Phase phase) {
    progress_.enter(phase);
    progress_.allow_for_start_up(start_up_allowance(order_.members, backend_.choice.memory));
  }

  std::vector<std::string> wait_for_parent(MemberState state, const std::string& text) {
    waiting_ = true;
    tell({state, text});
    const std::optional<Frame> answer = parent_.receive(Seconds::max());
    if (!answer) ::_exit(0);
    observer_.restart_clock();
    waiting_ = false;
    return unpack<std::vector<std::string>>(answer->payload);
  }

  [[noreturn]] void beat() {
    while (true) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
      if (waiting_) continue;
      if (observer_.stalled()) finish({.failure = describe_state(*observer_.observe_with_state().state)});
      tell({});
    }
  }

  void tell(const MemberNews& news) {
    const std::scoped_lock lock(telling_);
    parent_.send(Request::post, pack(news), Seconds::max());
  }

  /// Nothing is destroyed: that could hang, and other members may still be reading from this one.
  [[noreturn]] void finish(GroupOutcome outcome) {
    const Observation seen = observer_.observe();
    if (seen.nccl) outcome.adapter = fmt::format("{}", fmt::join(seen.nccl->devices_used, "+"));
    if (!outcome.failure.empty() && !seen.events.empty())
      outcome.failure += "; NCCL: " + seen.events.front().text;
    tell({.state = MemberState::done, .outcome = std::move(outcome)});
    while (true) ::pause();
  }

  Stream parent_{Descriptor(member_socket)};
  const MemberOrder order_ = receive_order(parent_);
  Backend backend_{{.nccl_library = order_.nccl_library, .first_gpu = order_.gpu},
                   {Mover::nccl, order_.gpu ? Memory::cuda : Memory::host}};
  std::mutex telling_;
  std::atomic<bool> waiting_ = false;
  Progress progress_;
  Observer observer_{progress_, Seconds(order_.timeout_s)};
  SideChannel channel_;
  std::optional<Group> group_;
};

}  // namespace

void serve_as_group_member() {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  // The parent decides what a signal means. Dying of it would look like this host's fault.
  for (const int signal : {SIGPIPE, SIGTERM, SIGINT, SIGHUP}) std::signal(signal, SIG_IGN);
  close_inherited_files();
  ::dup2(STDERR_FILENO, STDOUT_FILENO);  // standard output may be taken by a report
  GroupMember().run();
}

}  // namespace ncclbench
