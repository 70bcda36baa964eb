#include <fmt/format.h>
#include <fmt/ranges.h>

#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"
#include "results/diagnose/states.hpp"
#include "results/diagnose/symptoms.hpp"
#include "results/diagnose/testimony.hpp"
#include "results/diagnose/usage.hpp"
#include "results/support/text.hpp"

namespace ncclbench::rules {
namespace {

Findings check_mtu(const Cluster& cluster) {
  const NeededPaths needed(cluster);
  PathList bad;
  PathList good;
  for (const Path& path : cluster.report.paths) {
    if (path.reachable) (path.passing_mtu ? bad : good).push_back(&path);
  }
  if (bad.empty()) return {};
  const auto unused = [&](const Path* path) { return !needed.contains(*path); };
  const bool matters = !std::all_of(bad.begin(), bad.end(), unused);
  if (matters) std::erase_if(bad, unused);
  std::erase_if(good, [&](const Path* path) { return path->network != bad.front()->network; });

  const Stage stage = stage_of(cluster.report);
  const bool fatal = stage == Stage::failed || stage == Stage::forecast;
  Finding finding{.severity = !matters ? Severity::info : fatal ? Severity::error : Severity::warning};
  blame_paths(finding, bad, good);
  int passing = *bad.front()->passing_mtu;
  for (const Path* path : bad) passing = std::min(passing, *path->passing_mtu);
  const Path& first = *bad.front();
  const Host* sender = cluster.host(first.from);
  const Interface* interface = sender != nullptr ? find_interface(*sender, first.interface) : nullptr;
  const std::string mtu =
      interface != nullptr && interface->mtu ? std::to_string(*interface->mtu) : "unknown";

  finding.summary = fmt::format("{}{} has an MTU of {}, but the network drops packets that large",
                                fmt::join(finding.interfaces, ","), on_hosts(finding.hosts), mtu);
  add_evidence(finding, Grade::observed,
               fmt::format("on {}, such as {} to {}, packets of {} bytes pass and full-size ones do not",
                           count_of(bad.size(), "path"), first.from, first.to, passing));
  finding.fix = fmt::format("ip link set dev {} mtu {}  #{}; or raise the switch's MTU",
                            shell_word(finding.interfaces.front()), passing, on_hosts(finding.hosts));
  return {finding};
}

Findings check_logged_mtu(const Cluster& cluster) {
  const std::string fix =
      "ibv_devinfo | grep active_mtu must agree on all hosts: ip link set dev INTERFACE mtu BYTES";
  const Events& queues = cluster.events(logged::rdma_mtu);
  const auto other = std::find_if(queues.begin(), queues.end(), [&](const Event* queue) {
    return queue->host != queues.front()->host &&
           detail_of({queue}, "mtu") != detail_of({queues.front()}, "mtu");
  });
  if (other == queues.end() || stage_of(cluster.report) != Stage::failed)
    return from_events(cluster, "net.mtu",
                       "an RDMA packet had the wrong length, the usual sign of unequal MTUs,", fix);
  Finding finding{
      .severity = Severity::error, .summary = "the hosts' RDMA ports have different MTUs", .fix = fix};
  accuse(finding, *queues.front());
  accuse(finding, **other);
  return {finding};
}

/// A benchmark that stops where its messages outgrow one packet.
Findings check_stall_at_packet_size(const Cluster& cluster, const Event& symptom) {
  const Events& rows = cluster.events(logged::last_row);
  const std::uint64_t bytes = parse_number<std::uint64_t>(detail_of(rows, "bytes")).value_or(0);
  const bool one_host = cluster.report.hosts.size() == 1 && !logged_many_hosts(cluster);
  if (!has(Phrases{logged::cut_off, logged::cancelled, logged::timeout}, symptom.kind) || bytes < 256 ||
      bytes > 8192 || one_host)
    return {};
  Finding finding{.severity = Severity::error,
                  .summary = "small messages pass and larger ones hang: probably full-size packets are lost",
                  .fix =
                      "ncclbench doctor under the same launcher tells, and so does ping -M do -s 8972 HOST "
                      "for an MTU of 9000"};
  cite(finding, *rows.front());
  cite(finding, symptom);
  return {finding};
}

}  // namespace

Rule net_mtu() {
  return {.id = "net.mtu",
          .title = "Full-size packets are lost",
          .explanation =
              "Small packets pass and full-size ones do not, because the hosts' MTU is larger than a switch "
              "or tunnel on the way carries. Connections open and small messages work, and the first large "
              "one hangs in silence.",
          .check = check_mtu,
          .consequences = {"run.hang", "run.error", "nic.duplicate-address", "nic.virtual-bridge",
                           "net.packet-loss"},
          .check_events = check_logged_mtu,
          .check_symptom = check_stall_at_packet_size};
}

}  // namespace ncclbench::rules
