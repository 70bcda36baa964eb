#include "results/model/row.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "results/common/statistics.hpp"

namespace ncclbench {

std::uint64_t count_wrong(const std::vector<WrongValues>& ranks) {
  std::uint64_t count = 0;
  for (const WrongValues& wrong : ranks) count += wrong.count;
  return count;
}

std::vector<const Row*> headline_rows(const std::vector<Row>& rows) {
  const auto series = [](const Row& row) { return std::tie(row.collective, row.datatype, row.op); };
  std::vector<const Row*> chosen;
  for (const Row& row : rows) {
    if (row.in_place || !row.time_us) continue;
    if (chosen.empty() || series(row) == series(*chosen.front())) chosen.push_back(&row);
  }
  return chosen;
}

Summary summarize(const std::vector<Row>& rows) {
  Summary summary;
  std::map<std::uint64_t, std::vector<double>> times;
  std::map<std::uint64_t, std::vector<double>, std::greater<>> bandwidths;
  for (const Row* row : headline_rows(rows)) {
    if (row->bytes == 0) continue;
    times[row->bytes].push_back(*row->time_us);
    if (!row->busbw_GBps) continue;
    bandwidths[row->bytes].push_back(*row->busbw_GBps);
    summary.peak_busbw_GBps = std::max(summary.peak_busbw_GBps.value_or(0), *row->busbw_GBps);
  }
  if (!times.empty()) summary.latency_us = median(times.begin()->second);

  std::vector<double> largest;
  for (const auto& [bytes, values] : bandwidths) {
    if (largest.size() < 3) largest.push_back(median(values));
  }
  if (!largest.empty()) summary.sustained_busbw_GBps = median(largest);
  return summary;
}

double average_busbw(const std::vector<Row>& rows) {
  std::vector<double> values;
  for (const Row& row : rows) {
    if (row.busbw_GBps) values.push_back(*row.busbw_GBps);
  }
  return mean(values);
}

}  // namespace ncclbench
