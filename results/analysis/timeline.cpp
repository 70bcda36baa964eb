#include "results/analysis/timeline.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "results/analysis/rails.hpp"
#include "results/analysis/usage.hpp"
#include "results/common/text.hpp"
#include "results/common/units.hpp"

namespace ncclbench::analysis {
namespace {

bool is_rail(const ReportIndex& report_index, const Host& host, const std::string& device) {
  const predict::PortList rails = due_rails(report_index, host);
  return selected_interfaces(report_index, host).contains(device) ||
         std::ranges::any_of(
             rails, [&](const RdmaPort* port) { return port->name == device || port->netdev == device; });
}

}  // namespace

std::string time_of_day(const Report& report, double time_s) {
  constexpr double day_s = 86'400;
  const auto start = parse_time(report.started_at);
  if (!start || !(time_s >= 0 && time_s < 1000 * day_s)) return fmt::format("{:.0f} s", time_s);
  const std::string text = format_time(*start + std::chrono::seconds(std::lround(time_s)));
  return std::max(report.duration_s.value_or(0), time_s) > day_s ? text : text.substr(text.find('T') + 1);
}

std::string describe_moment(const Report& report, double time_s) {
  return time_of_day(report, time_s) + (report.started_at.empty() ? "" : fmt::format(" ({:.0f} s)", time_s));
}

std::vector<LinkFlap> link_flaps(const ReportIndex& report_index) {
  constexpr double same_moment_s = 2;
  std::map<std::pair<std::string, std::string>, LinkFlap> by_link;
  std::multimap<double, std::string> hosts_by_time;
  for (const CounterRise& rise : report_index.report.timeline.rises) {
    if (rise.counter != carrier_down_counter && rise.counter != "link_downed") continue;
    LinkFlap& flap =
        by_link.try_emplace({rise.host, rise.device}, LinkFlap{rise.host, rise.device}).first->second;
    flap.times += rise.increase;
    flap.down_s.push_back(rise.time_s);
    hosts_by_time.emplace(rise.time_s, rise.host);
  }
  const auto came_with_others = [&](double time_s) {
    std::set<std::string> hosts;
    for (auto other = hosts_by_time.lower_bound(time_s - same_moment_s);
         other != hosts_by_time.end() && other->first <= time_s + same_moment_s && hosts.size() < 3; ++other)
      hosts.insert(other->second);
    return hosts.size() == 3;
  };
  std::vector<LinkFlap> flaps;
  for (auto& [link, flap] : by_link) {
    const Host* host = report_index.host(flap.host);
    flap.carries_data = host != nullptr && is_rail(report_index, *host, flap.device);
    flap.is_shared = std::ranges::all_of(flap.down_s, came_with_others);
    flaps.push_back(std::move(flap));
  }
  return flaps;
}

std::string describe_flap(const Report& report, const LinkFlap& flap) {
  constexpr std::size_t most_listed = 5;
  std::string text = fmt::format("{} went down{} at", flap.device,
                                 flap.times > 1 ? fmt::format(" {} times,", flap.times) : "");
  for (std::size_t place = 0; place < std::min(flap.down_s.size(), most_listed); ++place)
    text += (place == 0 ? " " : ", ") + describe_moment(report, flap.down_s[place]);
  return text + (flap.down_s.size() > most_listed ? " and later" : "");
}

}  // namespace ncclbench::analysis
