#include "harness/accept/child_run.hpp"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <utility>

#include "harness/accept/member_json.hpp"
#include "harness/spawn/child.hpp"
#include "results/model/report_json.hpp"

namespace ncclbench {

NCCLBENCH_DEFINE_JSON(GroupOutcome, failure, crashed, adapter, rows);
NCCLBENCH_DEFINE_JSON(MemberOrder, nccl_library, gpu, place, members, bytes, over_network, is_subgroup,
                      timeout_s, adapter);
NCCLBENCH_DEFINE_JSON(MemberNews, state, text, outcome);

namespace {

/// This program again, as a group's member.
class MemberProcess {
 public:
  MemberProcess() {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot make a socket for a child process");
    stream = Stream(Descriptor(ends[0]));
    const Descriptor theirs(ends[1]);
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, theirs.get(), member_socket);
    std::array words{const_cast<char*>("ncclbench"), const_cast<char*>(member_command),
                     static_cast<char*>(nullptr)};
    const int error = ::posix_spawn(&pid_, "/proc/self/exe", &actions, nullptr, words.data(), environ);
    ::posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start a child process");
  }
  MemberProcess(const MemberProcess&) = delete;
  ~MemberProcess() { end(); }

  /// Returns its wait status. A process that is stuck in a GPU's driver is left behind.
  int end() {
    if (pid_ == 0) return status_;
    ::kill(pid_, SIGKILL);
    const auto deadline = Clock::now() + Seconds(5);
    status_ = await_child(std::exchange(pid_, 0), [&] { return Clock::now() > deadline; }).value_or(0);
    return status_;
  }

  Stream stream{Descriptor()};

 private:
  pid_t pid_ = 0;
  int status_ = 0;
};

class RunInChild final : public GroupRun {
 public:
  RunInChild(Job& job, const GroupOrder& order) : job_(job) {
    const Team team = job.everyone().subteam(order.processes);
    const Backend& backend = job.backend();
    const auto pinned = order.adapters.find(job.everyone().self());
    tell(MemberOrder{.nccl_library = backend.request.nccl_library,
                     .gpu = backend.first_gpu(),
                     .place = static_cast<int>(team.place()),
                     .members = static_cast<int>(order.processes.size()),
                     .bytes = order.bytes,
                     .over_network = order.over_network,
                     .is_subgroup = order.is_subgroup,
                     .timeout_s = job.timeout().count(),
                     .adapter = pinned != order.adapters.end() ? pinned->second : ""});
    while (true) {
      news_ = listen();
      std::vector<std::string> texts;
      for (const auto& [state, text] : all_gather(team, std::pair(news_.state, news_.text))) {
        given_up_ |= state == MemberState::done;
        texts.push_back(text);
      }
      if (given_up_ || news_.state == MemberState::ready) return;
      tell(texts);
    }
  }

  GroupOutcome measure() override {
    if (given_up_) return news_.outcome;
    tell(std::vector<std::string>());
    GroupOutcome outcome = listen().outcome;
    // A child that succeeded lives on, since it may not yet have acknowledged a peer's last message.
    if (!outcome.failure.empty()) child_.end();
    return outcome;
  }

 private:
  template <class Message>
  void tell(const Message& message) {
    child_.stream.send(Request::post, pack(message),
                       Seconds(10));  // `listen` will tell of a child that is gone
  }

  MemberNews listen() {
    const Seconds patience = job_.timeout().count() > 0 ? job_.timeout() + Seconds(2) : Seconds::max();
    while (child_.stream.await(POLLIN, patience) != 0) {
      job_.progress().step();
      const std::optional<Frame> frame = child_.stream.receive(patience);
      if (!frame) return crash(describe_end(child_.end()));
      auto news = unpack<MemberNews>(frame->payload);
      if (news.state != MemberState::working) return news;
    }
    return crash("the process that runs NCCL stopped answering");
  }

  static std::string describe_end(int status) {
    return WIFSIGNALED(status)
               ? fmt::format("the process that runs NCCL died of signal {} ({})", WTERMSIG(status),
                             ::strsignal(WTERMSIG(status)))
               : fmt::format("the process that runs NCCL exited with {}", WEXITSTATUS(status));
  }

  static MemberNews crash(std::string how) {
    return {.state = MemberState::done, .outcome = {.failure = std::move(how), .crashed = true}};
  }

  Job& job_;
  MemberProcess child_;
  MemberNews news_;
  bool given_up_ = false;
};

}  // namespace

std::unique_ptr<GroupRun> start_in_child(Job& job, const GroupOrder& order) {
  return std::make_unique<RunInChild>(job, order);
}

}  // namespace ncclbench
