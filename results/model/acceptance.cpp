#include "results/model/acceptance.hpp"

#include <algorithm>

namespace ncclbench {
namespace {

void extend(Interval& interval, const Interval& later) {
  interval.end_s = later.end_s;
  if (later.slowest_call_us > interval.slowest_call_us) {
    interval.slowest_call_us = later.slowest_call_us;
    interval.slowest_call_hosts = later.slowest_call_hosts;
  }
  if (later.least_busbw_GBps &&
      (!interval.least_busbw_GBps || later.least_busbw_GBps < interval.least_busbw_GBps)) {
    interval.least_busbw_GBps = later.least_busbw_GBps;
    interval.least_busbw_hosts = later.least_busbw_hosts;
  }
  interval.usual_busbw_GBps = std::max(interval.usual_busbw_GBps, later.usual_busbw_GBps);
}

}  // namespace

void add_rise(std::vector<CounterRise>& rises, const CounterRise& rise) {
  constexpr std::ptrdiff_t most_of_a_counter = 12;
  constexpr double longest_gap_s = 1.5;
  const auto is_same = [&](const CounterRise& other) {
    return other.host == rise.host && other.device == rise.device && other.counter == rise.counter;
  };
  const auto latest = std::find_if(rises.rbegin(), rises.rend(), is_same);
  if (latest == rises.rend() || (rise.time_s - latest->last_s > longest_gap_s &&
                                 std::ranges::count_if(rises, is_same) < most_of_a_counter))
    return rises.push_back(rise);
  latest->increase += rise.increase;
  latest->last_s = rise.last_s;
}

void add_interval(std::vector<Interval>& intervals, const Interval& interval) {
  constexpr std::size_t most_intervals = 240;
  intervals.push_back(interval);
  if (intervals.size() <= most_intervals) return;
  std::size_t shortest = 0;
  const auto span_from = [&](std::size_t place) {
    return intervals[place + 1].end_s - intervals[place].start_s;
  };
  for (std::size_t place = 1; place + 1 < intervals.size(); ++place) {
    if (span_from(place) < span_from(shortest)) shortest = place;
  }
  extend(intervals[shortest], intervals[shortest + 1]);
  intervals.erase(intervals.begin() + static_cast<std::ptrdiff_t>(shortest) + 1);
}

}  // namespace ncclbench
