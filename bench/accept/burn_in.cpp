#include "bench/accept/burn_in.hpp"

#include <set>

#include "results/common/statistics.hpp"
#include "results/common/text.hpp"
#include "results/verdict/host_verdicts.hpp"

namespace ncclbench::accept {
namespace {

/// A slow test whose repeat was good has no bearing on any verdict.
void forget_good_tests(std::vector<GroupTest>& tests, const verdict::Thresholds& thresholds,
                       int first_whole_cycle) {
  constexpr std::size_t most_bad_sets = 4096;
  std::map<std::tuple<int, std::vector<std::string>, std::string, std::string>, std::pair<bool, bool>>
      failed_and_passed;
  for (const GroupTest& test : tests) {
    auto& [has_failed, has_passed] =
        failed_and_passed[{test.cycle, sorted_unique(test.hosts), test.collective, test.rail}];
    has_failed |= !test.failure.empty();
    has_passed |= thresholds.failure_reason(test).empty();
  }
  std::map<std::vector<std::string>, int> first_bad_cycle;
  for (const auto& [key, outcome] : failed_and_passed) {
    if ((outcome.first || !outcome.second) && first_bad_cycle.size() < most_bad_sets)
      first_bad_cycle.try_emplace(std::get<1>(key), std::get<0>(key));
  }
  std::erase_if(tests, [&](const GroupTest& test) {
    const auto bad = first_bad_cycle.find(sorted_unique(test.hosts));
    return test.cycle > 0 && test.cycle < first_whole_cycle &&
           (bad == first_bad_cycle.end() || bad->second != test.cycle);
  });
}

}  // namespace

void add_to_timeline(Timeline& timeline, const std::vector<GroupTest>& round,
                     const std::vector<CounterRise>& rises) {
  for (const CounterRise& rise : rises) add_rise(timeline.rises, rise);
  std::optional<Interval> interval;
  std::vector<double> figures;
  const bool has_collective =
      std::ranges::any_of(round, [](const GroupTest& test) { return test.collective != tcp_stream; });
  for (const GroupTest& test : round) {
    if (!test.time_s || (has_collective && test.collective == tcp_stream)) continue;
    if (!interval) interval = {.start_s = *test.time_s};
    interval->end_s = std::max(interval->end_s, *test.time_s + test.duration_s.value_or(0));
    if (test.slowest_call_us > interval->slowest_call_us) {
      interval->slowest_call_us = test.slowest_call_us;
      interval->slowest_call_hosts = test.hosts.size() <= 2 ? test.hosts : std::vector<std::string>();
    }
    if (test.hosts.size() != 2 || !test.busbw_GBps || test.stage == AcceptStage::uplink) continue;
    figures.push_back(*test.busbw_GBps);
    if (interval->least_busbw_GBps && test.busbw_GBps >= interval->least_busbw_GBps) continue;
    interval->least_busbw_GBps = test.busbw_GBps;
    interval->least_busbw_hosts = test.hosts;
  }
  if (figures.size() > 1) interval->usual_busbw_GBps = median(figures);
  if (interval) add_interval(timeline.intervals, *interval);
}

void forget_old_tests(Report& report, int cycle) {
  std::set<int> weak_cycles;
  std::vector<Slowdown> slowdowns;
  {
    const verdict::HostVerdicts host_verdicts((analysis::ReportIndex(report)));
    for (const verdict::WeakLeaf& weak : host_verdicts.uplinks.weak) weak_cycles.insert(weak.best->cycle);
    slowdowns = host_verdicts.slowdowns;
  }
  report.timeline.slowdowns = std::move(slowdowns);
  const int first_whole_cycle = report.timeline.first_whole_cycle = cycle > 2 ? cycle - 1 : 0;
  const verdict::Thresholds thresholds(report);
  for (std::vector<GroupTest>* tests : {&report.pairs, &report.groups})
    forget_good_tests(*tests, thresholds, first_whole_cycle);
  std::erase_if(report.uplinks, [&](const UplinkTest& test) {
    return test.cycle > 0 && test.cycle < first_whole_cycle && !weak_cycles.contains(test.cycle);
  });
}

}  // namespace ncclbench::accept
