#include "bench/matrix/containers.hpp"

#include <fmt/format.h>

#include "harness/launcher/remote.hpp"
#include "results/common/parallel.hpp"
#include "results/common/text.hpp"
#include "results/model/finding_ids.hpp"

namespace ncclbench::matrix {
namespace {

constexpr std::size_t engines_at_once = 64;
constexpr Seconds time_to_connect{10};
constexpr Seconds time_to_pull{1200};
constexpr Seconds time_to_answer{300};
constexpr Seconds time_to_finish_start{30};

/// A login may print a greeting first.
std::string last_line(const os::ChildResult& result) {
  const Argv lines = split(result.out, "\r\n");
  return lines.empty() ? "" : lines.back();
}

}  // namespace

std::vector<WorkerContainer> reach_workers(std::vector<WorkerContainer> workers) {
  in_parallel(workers.size(), engines_at_once, [&](std::size_t i) {
    WorkerContainer& worker = workers[i];
    worker.is_remote = !launcher::locate_host(worker.host, time_to_connect).is_local;
    for (Argv* command : {&worker.start, &worker.identity, &worker.trust, &worker.remove}) {
      if (worker.is_remote) *command = launcher::over_ssh(worker.host, *command, time_to_connect);
    }
  });
  return workers;
}

Argv inside(const WorkerContainer& worker, const Argv& command) {
  const Argv entered = worker.enter + command;
  return worker.is_remote ? launcher::over_ssh(worker.host, entered, time_to_connect) : entered;
}

RunningContainers::~RunningContainers() {
  try {
    const std::vector<os::ChildResult> results =
        on_each(&WorkerContainer::remove, {.limit = time_to_answer, .after_signal = time_to_answer});
    for (std::size_t i = 0; i < started_.size(); ++i) {
      if (!started_[i] || results[i].succeeded() || contains(lower_case(results[i].err), "no such container"))
        continue;
      fmt::print(stderr, "ncclbench: a container may be left until its time limit: {}: {}\n",
                 printable(shell_line(workers_[i].remove)), printable(results[i].reason()));
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "ncclbench: the containers are left until their time limit: %s\n", error.what());
  }
}

std::vector<Event> RunningContainers::start() {
  // A run that was killed may have left these names taken.
  on_each(&WorkerContainer::remove, {.limit = time_to_answer});
  // An engine finishes a start whose client has gone, and the removal would come too early for it.
  const std::vector<os::ChildResult> starts =
      on_each(&WorkerContainer::start, {.limit = time_to_pull, .after_signal = time_to_finish_start});
  for (const os::ChildResult& result : starts) started_.push_back(result.succeeded());
  if (auto events = failures(starts); !events.empty()) return events;

  const std::vector<os::ChildResult> identities =
      on_each(&WorkerContainer::identity, {.limit = time_to_answer});
  if (auto events = failures(identities); !events.empty()) return events;
  if (auto events = shared_addresses(identities); !events.empty()) return events;
  std::string all_cards;
  for (const os::ChildResult& identity : identities) all_cards += last_line(identity) + "\n";
  return failures(on_each(&WorkerContainer::trust, {.limit = time_to_answer, .input = all_cards}));
}

std::vector<os::ChildResult> RunningContainers::on_each(Argv WorkerContainer::*command,
                                                        const os::ChildOptions& options) const {
  std::vector<os::ChildResult> results(workers_.size());
  in_parallel(workers_.size(), engines_at_once,
              [&](std::size_t i) { results[i] = os::run_child(workers_[i].*command, options); });
  return results;
}

std::vector<Event> RunningContainers::failures(const std::vector<os::ChildResult>& results) const {
  constexpr int code_of_ssh = 255;
  std::vector<Event> events;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const os::ChildResult& result = results[i];
    if (result.succeeded()) continue;
    const bool login_failed = workers_[i].is_remote && result.code == code_of_ssh;
    // Docker prints some of its errors on standard output.
    events.push_back(
        {.kind = login_failed ? ids::launch_ssh : ids::container_start,
         .host = workers_[i].host.name,
         .text = result.err.empty() && !result.out.empty() ? last_line(result) : result.reason()});
  }
  return events;
}

std::vector<Event> RunningContainers::shared_addresses(const std::vector<os::ChildResult>& identities) const {
  std::map<std::string, std::string> holders;
  std::vector<Event> events;
  for (std::size_t i = 0; i < identities.size(); ++i) {
    const Argv identity = split(last_line(identities[i]), " ");
    if (identity.size() < 3) continue;  // `trust` will refuse it
    const std::string& host = workers_[i].host.name;
    const auto [holder, is_new] = holders.emplace(identity[1] + " port " + identity[2], host);
    if (is_new) continue;
    events.push_back(
        {.kind = ids::container_start,
         .host = host,
         .text = fmt::format("the containers on {} and {} both have {}: the network does not span the hosts",
                             holder->second, host, identity[1])});
  }
  return events;
}

}  // namespace ncclbench::matrix
