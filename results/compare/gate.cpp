#include "results/compare/gate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "results/compare/t_test.hpp"

namespace ncclbench::compare {
namespace {

constexpr std::size_t band_sizes = 4;
constexpr int launches_to_know_noise = 3;
constexpr double level_of_same = 0.05;

double log_of_percent(double percent) { return std::log1p(percent / 100); }

/// A launch's log time at each paired size; NaN where it has none.
struct LogTimes {
  std::vector<double> by_size;
  int night;
};

/// Tests ranges of one pairing's sizes.
class SweepTest {
 public:
  SweepTest(const Pairing& pairing, double threshold_percent)
      : pairing_(pairing), threshold_(log_of_percent(threshold_percent)) {
    for (const Launch& launch : pairing.baseline->launches) baseline_.push_back(log_times(launch, true));
    for (const Launch& launch : pairing.other->launches) other_.push_back(log_times(launch, false));
  }

  /// Nothing where a side has no launch with all of these sizes.
  std::optional<Change> test(std::size_t first, std::size_t end, double level) const {
    const std::optional<TTest> t_test = t_test_over(first, end);
    if (!t_test) return std::nullopt;
    Change change{.series = pairing_.other->key,
                  .whole_sweep = end - first == pairing_.sizes.size(),
                  .from_bytes = pairing_.sizes[first].second,
                  .to_bytes = pairing_.sizes[end - 1].second,
                  .time_percent = 100 * std::expm1(t_test->difference)};
    if (t_test->degrees < 2) {
      decide_without_variance(change, *t_test);
    } else {
      decide(change, *t_test, level);
    }
    return change;
  }

  /// Overlapping bands of one verdict as one, without the sizes at its edges that did not change themselves.
  Change join(const Change& strongest, std::size_t first, std::size_t end, double level) const {
    const double whole = log_of_percent(strongest.time_percent);
    const auto idle = [&](std::size_t size) {
      const std::optional<TTest> own = t_test_over(size, size + 1);
      return own && own->difference / whole < 0.5 &&
             own->difference * std::copysign(1, whole) < 2 * threshold_;
    };
    while (end - first > 1 && idle(first)) ++first;
    while (end - first > 1 && idle(end - 1)) --end;
    const std::optional<Change> joined = test(first, end, level);
    return joined && joined->verdict == strongest.verdict ? *joined : strongest;
  }

 private:
  LogTimes log_times(const Launch& launch, bool of_baseline) const {
    LogTimes times{{}, launch.night};
    for (const auto& [baseline_bytes, other_bytes] : pairing_.sizes) {
      const auto found = launch.sizes.find(of_baseline ? baseline_bytes : other_bytes);
      times.by_size.push_back(found == launch.sizes.end() ? NAN : std::log(found->second.time_us));
    }
    return times;
  }

  std::optional<TTest> t_test_over(std::size_t first, std::size_t end) const {
    std::vector<double> baseline, other;
    std::vector<int> nights;
    const auto add_mean = [&](const LogTimes& launch, std::vector<double>& means) {
      const double sum = std::accumulate(launch.by_size.data() + first, launch.by_size.data() + end, 0.0);
      if (!std::isnan(sum)) means.push_back(sum / static_cast<double>(end - first));
    };
    for (const LogTimes& launch : baseline_) {
      add_mean(launch, baseline);
      nights.resize(baseline.size(), launch.night);
    }
    for (const LogTimes& launch : other_) add_mean(launch, other);
    if (baseline.empty() || other.empty()) return std::nullopt;
    return t_test_of(baseline, nights, other);
  }

  void decide_without_variance(Change& change, const TTest& t_test) const {
    const double size = std::abs(t_test.difference);
    // Two launches on one side say too little for a test, but a gap no wider than theirs is no result.
    if (size >= log_of_percent(blind_threshold_percent) - 1e-9 && size > threshold_ &&
        size > 2 * t_test.error) {
      change.verdict = t_test.difference > 0 ? Verdict::slower : Verdict::faster;
    } else if (change.whole_sweep) {
      change.launches_needed = launches_to_know_noise;
    } else {
      change.verdict = Verdict::same;  // the whole sweep's verdict says that nothing is known
    }
  }

  void decide(Change& change, const TTest& t_test, double level) const {
    const double size = std::abs(t_test.difference);
    const double margin = std::max(2 * threshold_, log_of_percent(2));
    change.noise_percent = 100 * t_test.deviation;
    change.p_value = t_test.p_value(0);
    if (size > threshold_ && change.p_value < level) {
      change.verdict = t_test.difference > 0 ? Verdict::slower : Verdict::faster;
      return;
    }
    // Some of many bands stray past the threshold by chance, so a band needs more to cast doubt.
    const bool settled =
        change.whole_sweep
            ? size <= threshold_ && t_test.p_value(std::copysign(margin, t_test.difference)) < level_of_same
            : size <= threshold_ || (size <= margin && change.p_value > 10 * level);
    if (settled) {
      change.verdict = Verdict::same;
      return;
    }
    change.launches_needed = size > threshold_
                                 ? values_needed(size, t_test.deviation, level)
                                 : values_needed(margin - size, t_test.deviation, level_of_same);
    const auto fewest = static_cast<int>(std::min(baseline_.size(), other_.size()));
    if (change.launches_needed) change.launches_needed = std::max(*change.launches_needed, fewest + 1);
  }

  const Pairing& pairing_;
  double threshold_;
  std::vector<LogTimes> baseline_, other_;
};

std::size_t band_count(const Pairing& pairing) {
  return pairing.sizes.size() > band_sizes ? pairing.sizes.size() - band_sizes + 1 : 0;
}

double magnitude(const Change& change) { return std::abs(log_of_percent(change.time_percent)); }

std::vector<Change> notable_bands(const SweepTest& sweep, std::size_t count, double level) {
  std::vector<std::optional<Change>> bands;
  for (std::size_t i = 0; i < count; ++i) bands.push_back(sweep.test(i, i + band_sizes, level));

  std::vector<Change> notable;
  for (std::size_t first = 0, last = 0; first < count; first = ++last) {
    if (!bands[first] || bands[first]->verdict == Verdict::same) continue;
    Change strongest = *bands[first];
    const auto goes_on = [&](const std::optional<Change>& next) {
      return next && next->verdict == strongest.verdict && next->time_percent * strongest.time_percent > 0;
    };
    while (last + 1 < count && goes_on(bands[last + 1])) {
      if (magnitude(*bands[++last]) > magnitude(strongest)) strongest = *bands[last];
    }
    notable.push_back(sweep.join(strongest, first, last + band_sizes, level));
  }
  return notable;
}

/// Whether a band says more than the whole sweep does.
bool adds_to(const Change& band, const Change& whole) {
  const bool decided = band.verdict != Verdict::unclear;
  if (band.verdict != whole.verdict) return decided || whole.verdict == Verdict::same;
  return decided && magnitude(band) > 1.5 * magnitude(whole);
}

}  // namespace

std::vector<Change> judge(const std::vector<Pairing>& pairings, const Gate& gate) {
  // Half of the false verdicts allowed go to the whole sweeps, which are few, and half to the many bands.
  // Each test can err in two directions.
  std::size_t bands = 0;
  for (const Pairing& pairing : pairings) bands += band_count(pairing);
  const double share = gate.false_alarm_rate / (bands > 0 ? 4 : 2);

  std::vector<Change> changes;
  for (const Pairing& pairing : pairings) {
    const SweepTest sweep(pairing, gate.threshold_percent);
    const std::optional<Change> whole =
        sweep.test(0, pairing.sizes.size(), share / static_cast<double>(pairings.size()));
    if (whole) changes.push_back(*whole);
    if (bands == 0) continue;
    for (Change& band : notable_bands(sweep, band_count(pairing), share / static_cast<double>(bands))) {
      if (!whole || adds_to(band, *whole)) {
        changes.push_back(std::move(band));
      }
    }
  }
  const auto order = [](const Change& change) {
    constexpr std::array gravest_first{Verdict::slower, Verdict::faster, Verdict::unclear, Verdict::same};
    return std::tuple(
        std::find(gravest_first.begin(), gravest_first.end(), change.verdict) - gravest_first.begin(),
        change.series.in_place, -magnitude(change));
  };
  std::stable_sort(changes.begin(), changes.end(),
                   [&](const Change& a, const Change& b) { return order(a) < order(b); });
  return changes;
}

}  // namespace ncclbench::compare
