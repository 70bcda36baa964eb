#include "harness/watch/inquiry.hpp"

#include "harness/control/exchange_json.hpp"
#include "harness/parallel.hpp"
#include "harness/probe/survey_plan.hpp"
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

void dismiss(const Directory& directory, const std::vector<Observation>& observations) {
  for_each_in_time(observations.size(), [&](std::size_t index) {
    const int process = static_cast<int>(index);
    if (process == directory.self || observations[index].state->contact != Contact::answered) return;
    put_question(directory, process, Request::end, "");
  });
}

}  // namespace ncclbench
