#include "results/reporters/csv.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "results/common/ranges.hpp"
#include "results/reporters/acceptance.hpp"
#include "results/reporters/escape.hpp"

namespace ncclbench::reporters {
namespace {

std::string csv_field(const std::string& text) { return csv_text(text); }

template <class Number>
std::string csv_field(const Number& number) {
  return fmt::format("{}", number);
}

template <class Number>
std::string csv_field(const std::optional<Number>& number) {
  return number ? csv_field(*number) : "";
}

/// Each field with a comma after it.
template <class... Fields>
std::string csv_fields(const Fields&... fields) {
  return ((csv_field(fields) + ',') + ...);
}

std::string csv_line(std::string fields) {
  fields.back() = '\n';
  return fields;
}

std::string hosts_of(const Report& report) {
  std::vector<std::string> hosts;
  for (const Rank& rank : report.ranks) {
    if (!rank.host.empty()) hosts.push_back(rank.host);
  }
  return format_hosts(hosts);
}

}  // namespace

std::string render_csv(const std::vector<Report>& reports) {
  std::string csv =
      "run,label,status,tool,backend,timing,ranks,hosts,"
      "collective,datatype,op,bytes,count,in_place,group,root,cycle,time_us,algbw_GBps,busbw_GBps,wrong,"
      "skipped";
  // An acceptance test adds columns, and a line for each rail of each host.
  const bool has_hosts =
      std::ranges::any_of(reports, [](const Report& report) { return !report.verdicts.empty(); });
  csv += has_hosts ? ",host,verdict,rail,adapter,switch,pair_busbw_GBps\n" : "\n";
  const std::string no_host(has_hosts ? 6 : 0, ',');
  std::size_t number = 0;
  for (const Report& report : reports) {
    const std::string run = csv_fields(++number, report.label, name(report.status), report.tool,
                                       report.backend, report.timing, report.rank_count, hosts_of(report));
    for_each_row(report, [&](const Row& row) {
      csv += csv_line(fmt::format("{}{}{}", run,
                                  csv_fields(row.collective, row.datatype, row.op, row.bytes, row.count,
                                             row.in_place, row.group, row.root, row.cycle, row.time_us,
                                             row.algbw_GBps, row.busbw_GBps, row.wrong, row.skipped),
                                  no_host));
    });
    const std::string no_row = run + std::string(14, ',');
    if (report.results.empty()) csv += csv_line(no_row + no_host);
    for (const RailSeries& own : rail_series(report))
      csv += csv_line(no_row + csv_fields(own.host->host, name(own.host->verdict), own.rail, own.adapter,
                                          own.leaf, own.busbw_GBps));
  }
  return csv;
}

std::string render_csv(const compare::Comparison& comparison) {
  std::string csv =
      "label,status,verdict,"
      "collective,datatype,op,in_place,ranks,bytes,launches,time_us,low_us,high_us,algbw_GBps,busbw_GBps,"
      "time_ratio\n";
  for (const compare::Configuration& own : comparison.configurations) {
    const std::string start = csv_fields(own.label, name(own.status), name(own.verdict));
    for (const auto& [series, points] : own.curves) {
      for (const compare::Point& point : points) {
        csv += csv_line(start + csv_fields(series.collective, series.datatype, series.op, series.in_place,
                                           series.ranks, point.bytes, point.launch_times_us.size(),
                                           point.time_us, point.low_us, point.high_us, point.algbw_GBps,
                                           point.busbw_GBps, point.time_ratio));
      }
    }
    if (own.curves.empty()) csv += csv_line(start + std::string(13, ','));
  }
  return csv;
}

}  // namespace ncclbench::reporters
