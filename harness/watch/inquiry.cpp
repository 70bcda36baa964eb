#include "harness/watch/inquiry.hpp"

#include <fmt/format.h>

#include <set>

#include "harness/control/exchange_json.hpp"
#include "harness/parallel.hpp"
#include "harness/probe/survey_plan.hpp"
#include "results/model/event_kinds.hpp"
#include "results/model/report_json.hpp"

namespace ncclbench {

NCCLBENCH_DEFINE_JSON(Target, process, path);

namespace {

constexpr std::size_t calls_at_once = 64;
constexpr Seconds time_to_answer{2};
constexpr Seconds time_for_all{10};

struct Answer {
  Contact contact = Contact::not_asked;
  std::string payload;
};

Answer put_question(const Directory& directory, int process, Request request, const std::string& payload,
                    Seconds patience = time_to_answer) {
  Dialed line = directory.call(process, time_to_answer);
  if (!line.stream) return {line.contact};
  std::optional<std::string> reply = line.stream->ask(request, payload, patience);
  return reply ? Answer{Contact::answered, std::move(*reply)} : Answer{Contact::frozen};
}

/// As `in_parallel`, but gives up on the rest when much of a large job is silent.
template <class Work>
void for_each_in_time(std::size_t count, Work&& work) {
  const auto start = Clock::now();
  in_parallel(count, calls_at_once, [&](std::size_t index) {
    if (Clock::now() - start < time_for_all) work(index);
  });
}

}  // namespace

bool hand_over(const Directory& directory, Ending cause) {
  // The first process alone, since it nearly always answers; then more at a time, since a whole host may be
  // lost.
  for (int first = 0, count = 1; first < directory.self; first += count, count = calls_at_once) {
    std::vector<Dialed> lines(static_cast<std::size_t>(std::min(count, directory.self - first)));
    in_parallel(lines.size(), calls_at_once, [&](std::size_t i) {
      lines[i] = directory.call(first + static_cast<int>(i), time_to_answer);
    });
    for (Dialed& line : lines) {
      if (line.stream && line.stream->ask(Request::investigate, name(cause), time_to_answer)) return true;
    }
  }
  return false;
}

std::vector<Observation> ask_everyone(const Directory& directory) {
  std::vector<Observation> observations(directory.listings.size(), {.state = ProcessState{}});
  for_each_in_time(observations.size(), [&](std::size_t index) {
    const int process = static_cast<int>(index);
    if (process == directory.self) return;
    const Answer answer = put_question(directory, process, Request::state, "");
    if (answer.contact == Contact::answered) observations[index] = unpack_observation(answer.payload);
    observations[index].state->contact = answer.contact;
  });
  return observations;
}

std::vector<Path> probe_from_everywhere(const Directory& directory, const Report& report) {
  const Cluster cluster(report);
  std::vector<std::vector<Path>> by_host(report.hosts.size());
  for_each_in_time(by_host.size(), [&](std::size_t index) {
    const Host& host = report.hosts[index];
    const int prober = prober_of(cluster, host.name);
    if (report.processes.at(static_cast<std::size_t>(prober)).state->contact != Contact::answered) return;
    const Answer answer =
        put_question(directory, prober, Request::probe, pack(reach_targets(cluster, host)), Seconds(6));
    if (answer.contact == Contact::answered) by_host[index] = unpack<std::vector<Path>>(answer.payload);
  });
  std::vector<Path> paths;
  for (const std::vector<Path>& some : by_host) paths.insert(paths.end(), some.begin(), some.end());
  return paths;
}

std::string probe_on_request(const Directory& directory, const std::string& request) {
  return pack(probe_reach(directory, unpack<std::vector<Target>>(request)));
}

void examine_streams(const Directory& directory, Report& report) {
  // All are asked before any aborts, since an aborted kernel may let its peers' kernels finish.
  std::array<std::vector<std::vector<bool>>, 2> busy;
  for (const Request request : {Request::streams, Request::abort}) {
    auto& answers = busy[request == Request::abort ? 1 : 0];
    answers.resize(report.processes.size());
    for_each_in_time(answers.size(), [&](std::size_t index) {
      const Answer answer = put_question(directory, static_cast<int>(index), request, "", Seconds(5));
      if (answer.contact == Contact::answered) answers[index] = unpack<std::vector<bool>>(answer.payload);
    });
  }
  for (std::size_t index = 0; index < report.processes.size(); ++index)
    report.processes[index].state->streams = stream_states(busy[0][index], busy[1][index]);
}

std::vector<StreamState> stream_states(const std::vector<bool>& busy_before,
                                       const std::vector<bool>& busy_after) {
  std::vector<StreamState> states;
  for (std::size_t i = 0; i < busy_before.size() && busy_before.size() == busy_after.size(); ++i)
    states.push_back(!busy_before[i] ? StreamState::idle
                     : busy_after[i] ? StreamState::stuck
                                     : StreamState::waiting);
  return states;
}

std::string pack_busy_streams(const std::vector<bool>& busy) { return pack(busy); }

std::vector<Event> find_unreachable_hosts(const Directory& directory, const Report& report) {
  std::set<std::string> stacks{directory.listings.at(static_cast<std::size_t>(directory.self)).stack};
  std::vector<std::size_t> peers;
  for (std::size_t index = 0; index < directory.listings.size() && peers.size() < calls_at_once; ++index) {
    if (stacks.insert(directory.listings[index].stack).second) peers.push_back(index);
  }
  std::vector<Dialed> lines(peers.size());
  in_parallel(peers.size(), calls_at_once,
              [&](std::size_t i) { lines[i] = directory.call(static_cast<int>(peers[i]), time_to_answer); });

  std::vector<Event> events;
  for (std::size_t i = 0; i < peers.size(); ++i) {
    const std::vector<std::string>& addresses = directory.listings[peers[i]].addresses;
    if (lines[i].stream || lines[i].contact == Contact::frozen || addresses.empty()) continue;
    const std::string& host = report.processes.at(static_cast<std::size_t>(directory.self)).host;
    events.push_back({.kind = logged::connect_failed,
                      .host = host,
                      .text = fmt::format("{} cannot connect to process {} at {}: {}", host, peers[i],
                                          addresses.front(), lines[i].failure),
                      .weight = Weight::fatal,
                      .details = {{"address", addresses.front()}}});
  }
  return events;
}

void dismiss(const Directory& directory, const std::vector<Observation>& observations) {
  for_each_in_time(observations.size(), [&](std::size_t index) {
    const int process = static_cast<int>(index);
    if (process == directory.self || observations[index].state->contact != Contact::answered) return;
    put_question(directory, process, Request::end, "");
  });
}

}  // namespace ncclbench
