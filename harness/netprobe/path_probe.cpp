#include "harness/netprobe/path_probe.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>

#include "harness/inventory/interfaces.hpp"
#include "harness/monitor/tcp_counters.hpp"
#include "harness/netprobe/probe_json.hpp"
#include "results/common/parallel.hpp"

namespace ncclbench::netprobe {

NCCLBENCH_DEFINE_JSON(Target, process, path, port);
NCCLBENCH_DEFINE_JSON(ProbeTask, targets, rate_seconds);

namespace {

constexpr Seconds probe_timeout{1};

bootstrap::ConnectResult call_along(const bootstrap::AddressBook& address_book, const Target& target,
                                    int segment_bytes = 0) {
  // Three tries, so that a lost packet does not make a path look dead.
  std::vector<bootstrap::Attempt> attempts;
  for (const double delay : {0.0, 0.25, 0.5})
    attempts.push_back({target.path.address, Seconds(delay), segment_bytes});
  return address_book.connect(target.process, target.port, attempts, probe_timeout);
}

bool carries_full_segments(bootstrap::ConnectResult& connection) {
  const std::string two_jumbo_frames(20 * KiB, 'x');
  return connection.stream &&
         connection.stream->round_trip(bootstrap::Request::echo, two_jumbo_frames, probe_timeout);
}

/// The largest of the usual MTUs that passes. Nothing if none does, or if full-size packets pass on a second
/// try.
std::optional<int> find_passing_mtu(const bootstrap::AddressBook& address_book, const Target& target) {
  constexpr std::array mtus{0, 4092, 2044, 1500, 1450, 1400, 1280};
  const int headers = target.path.address.find(':') == std::string::npos ? 40 : 60;
  std::array<bool, mtus.size()> passed{};
  in_parallel(mtus.size(), mtus.size(), [&](std::size_t i) {
    bootstrap::ConnectResult connection = call_along(address_book, target, std::max(mtus[i] - headers, 0));
    passed[i] = carries_full_segments(connection);
  });
  const auto first = static_cast<std::size_t>(std::find(passed.begin(), passed.end(), true) - passed.begin());
  return first == 0 || first == mtus.size() ? std::nullopt : std::optional(mtus[first]);
}

void probe_one_path(const bootstrap::AddressBook& address_book, Target& target) {
  ProbeResult& path = target.path;
  bootstrap::ConnectResult connection = call_along(address_book, target);
  path.reachable = connection.contact == Contact::answered || connection.contact == Contact::frozen;
  path.failure = connection.failure;
  if (!connection.stream) return;

  for (int i = 0; i < 3; ++i) {
    const auto start = Clock::now();
    if (!connection.stream->round_trip(bootstrap::Request::echo, "", probe_timeout)) return;
    const double rtt_us = Microseconds(Clock::now() - start).count();
    path.rtt_us = std::min(path.rtt_us.value_or(rtt_us), rtt_us);
  }
  if (!carries_full_segments(connection)) path.passing_mtu = find_passing_mtu(address_book, target);
}

/// Counts from the first arrival after a third of the time, which leaves out TCP's slow start and a shaper's
/// burst.
std::string sink(bootstrap::Caller caller, const std::string& seconds) {
  const Seconds duration(std::stod(seconds));
  bootstrap::Stream& stream = caller.stream;
  stream.send(bootstrap::Request::reply, "", probe_timeout);
  const auto discard = [&] {
    return stream.await(POLLIN, probe_timeout) != 0 ? ::recv(stream.fd(), nullptr, 4 * MiB, MSG_TRUNC) : 0;
  };

  const auto start = Clock::now();
  std::optional<Clock::time_point> first;
  auto last = start;
  double bytes = 0;
  for (int arrivals = 0; last - start < duration || (arrivals < 3 && last - start < probe_timeout);) {
    const ssize_t got = discard();
    if (got <= 0) break;
    last = Clock::now();
    if (first) {
      bytes += static_cast<double>(got);
      ++arrivals;
    } else if (last - start > duration / 3) {
      first = last;
    }
  }
  const double Gbps = bytes > 0 ? bytes * 8 / 1e9 / Seconds(last - *first).count() : 0;
  stream.send(bootstrap::Request::reply, fmt::format("{}", Gbps), probe_timeout);
  while (discard() > 0) {  // closing on unread bytes could cost the sender its reply
  }
  return "";
}

/// The target's path with the rate of one TCP stream added, as the receiver saw it after the start-up.
ProbeResult probe_rate(const bootstrap::AddressBook& address_book, Target target, Seconds duration) {
  bootstrap::ConnectResult connection = call_along(address_book, target);
  if (!connection.stream ||
      !connection.stream->round_trip(bootstrap::Request::sink, fmt::format("{}", duration.count()),
                                     probe_timeout)) {
    return target.path;
  }
  bootstrap::Stream& stream = *connection.stream;
  const std::string block(256 * KiB, 'x');
  while (stream.await(POLLIN | POLLOUT, 2 * probe_timeout) == POLLOUT) {
    ::send(stream.fd(), block.data(), block.size(), MSG_NOSIGNAL);
  }
  const std::optional<bootstrap::Frame> rate = stream.receive(probe_timeout);
  if (rate && !rate->payload.empty()) target.path.rates_Gbps.push_back(std::stod(rate->payload));
  if (const std::optional<Connection> counters = monitor::inspect_socket(stream.fd())) {
    target.path.segments += counters->segments;
    target.path.retransmits += counters->retransmits;
  }
  const linger drop_the_rest{1, 0};
  ::setsockopt(stream.fd(), SOL_SOCKET, SO_LINGER, &drop_the_rest, sizeof drop_the_rest);
  return target.path;
}

}  // namespace

std::vector<ProbeResult> probe_reach(const bootstrap::AddressBook& address_book,
                                     std::vector<Target> targets) {
  const std::vector<Interface> interfaces = inventory::list_interfaces();
  for (Target& target : targets) {
    ProbeResult& path = target.path;
    // A link that is down has lost its route, and the probe must not stray onto the default one.
    const auto is_down = [&](const Interface& own) { return own.name == path.interface && !own.running; };
    if (std::any_of(interfaces.begin(), interfaces.end(), is_down)) {
      path.failure = "the link is down";
    } else if (const std::string route = inventory::route_interface("", path.address); !route.empty()) {
      path.interface = route;
    }
  }
  std::erase_if(targets, [](const Target& target) { return target.path.interface.empty(); });
  in_parallel(targets.size(), 64, [&](std::size_t i) {
    if (targets[i].path.failure.empty()) probe_one_path(address_book, targets[i]);
  });

  std::vector<ProbeResult> paths;
  paths.reserve(targets.size());
  for (Target& target : targets) paths.push_back(std::move(target.path));
  return paths;
}

std::vector<ProbeResult> run_probe_task(const bootstrap::AddressBook& address_book, const ProbeTask& task) {
  if (task.targets.empty()) return {};
  if (task.rate_seconds == 0) return probe_reach(address_book, task.targets);
  std::vector<ProbeResult> paths;
  paths.reserve(task.targets.size());
  for (const Target& target : task.targets)
    paths.push_back(probe_rate(address_book, target, Seconds(task.rate_seconds)));
  return paths;
}

std::vector<Target> with_ports(const bootstrap::AddressBook& address_book, std::vector<Target> targets) {
  for (Target& target : targets) target.port = address_book.find(target.process).value().port;
  return targets;
}

void answer_probes(bootstrap::RequestHandlers& handlers) {
  handlers.answers[bootstrap::Request::echo] = [](bootstrap::Caller /*caller*/, const std::string& payload) {
    return payload;
  };
  handlers.answers[bootstrap::Request::sink] = sink;
}

}  // namespace ncclbench::netprobe
