#include <fmt/format.h>
#include <fmt/ranges.h>

#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"
#include "results/diagnose/states.hpp"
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
                           "net.packet-loss"}};
}

}  // namespace ncclbench::rules
