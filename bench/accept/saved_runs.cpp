#include "bench/accept/saved_runs.hpp"

#include <fmt/format.h>

#include <set>

#include "results/common/text.hpp"
#include "results/common/units.hpp"
#include "results/diagnose/outcome.hpp"
#include "results/model/finding_ids.hpp"
#include "results/verdict/thresholds.hpp"

namespace ncclbench::accept {
namespace {

std::vector<std::string> hosts_in(const Report& run) {
  std::vector<std::string> hosts;
  for (const Rank& rank : run.ranks) hosts.push_back(rank.host);
  std::erase(hosts, "");
  return sorted_unique(std::move(hosts));
}

/// A run that fails early names no hosts, or just one, but the name of its file often does.
std::vector<std::string> hosts_in_name(const std::string& file, const std::set<std::string>& known) {
  const auto joins = [&](std::size_t place) {
    return place < file.size() && std::isalnum(static_cast<unsigned char>(file[place])) != 0;
  };
  std::vector<std::string> hosts;
  for (std::size_t start = 0; start < file.size(); ++start) {
    for (std::size_t end = file.size(); end > start && !joins(start - 1); --end) {
      if (joins(end) || !known.contains(file.substr(start, end - start))) continue;
      hosts.push_back(file.substr(start, end - start));
      start = end;
    }
  }
  return hosts;
}

std::string failure_of(const Report& run) {
  if (diagnose::is_valid_run(run)) return "";
  const Finding cause = diagnose::findings_with_outcome(run).front();
  return cause.evidence.empty() || cause.id != ids::run_failed ? cause.summary : cause.evidence.front().text;
}

/// One for each collective of the run.
std::vector<GroupTest> tests_in(const Report& run, const std::string& file) {
  const GroupTest blank{
      .hosts = hosts_in(run), .ranks = run.rank_count, .failure = failure_of(run), .file = file};
  std::map<std::string, std::vector<Row>> by_collective;
  for (const Row& row : run.results) by_collective[row.collective].push_back(row);
  if (by_collective.empty()) by_collective[value_of(run.options, "collective")];

  std::vector<GroupTest> tests;
  for (const auto& [collective, rows] : by_collective) {
    GroupTest test = blank;
    test.collective = collective;
    const Summary summary = summarize(rows);
    test.busbw_GBps = summary.sustained_busbw_GBps;
    for (const Row* row : headline_rows(rows)) {
      test.bytes = std::max(test.bytes.value_or(0), row->bytes);
      if (row->bytes > 0 && row->bytes <= 4 * KiB) test.latency_us = summary.latency_us;
    }
    if (test.busbw_GBps || !test.failure.empty() || by_collective.size() == 1)
      tests.push_back(std::move(test));
  }
  return tests;
}

void file_test(Report& report, GroupTest test) {
  const std::size_t hosts = test.hosts.size();
  test.stage = hosts == 1 ? AcceptStage::host : hosts == 2 ? AcceptStage::pair : AcceptStage::together;
  (hosts == 2 ? report.pairs : report.groups).push_back(std::move(test));
}

Report acceptance_from(const std::vector<readers::Input>& inputs) {
  std::vector<std::pair<const Report*, std::string>> runs;
  std::set<std::string> known;
  for (const readers::Input& input : inputs) {
    for (const readers::FileRuns& file : input.files) {
      for (const Report& run : file.reports) {
        runs.emplace_back(&run, file.path.filename());
        for (const std::string& host : hosts_in(run)) known.insert(host);
      }
    }
  }
  if (runs.size() == 1 && runs[0].first->kind == "accept") return *runs[0].first;

  Report report{.kind = "accept"};
  for (const auto& [run, file] : runs) {
    if (report.backend.empty())
      std::tie(report.backend, report.buffers) = std::tie(run->backend, run->buffers);
    if (!run->backend.empty() && run->backend != report.backend)
      throw InputError(
          fmt::format("{} measures {}, and the runs before it {}", file, run->backend, report.backend));
    report.pairs.insert(report.pairs.end(), run->pairs.begin(), run->pairs.end());
    report.groups.insert(report.groups.end(), run->groups.begin(), run->groups.end());
    for (GroupTest& test : run->kind == "accept" ? std::vector<GroupTest>() : tests_in(*run, file)) {
      if (test.hosts.size() < 2 && (test.hosts.empty() || !test.failure.empty())) {
        const std::vector<std::string> named = hosts_in_name(file, known);
        if (named.size() > test.hosts.size()) test.hosts = sorted_unique(named);
      }
      file_test(report, std::move(test));
    }
  }
  for (const std::string& host : known) report.hosts.push_back({.name = host, .node = host});
  if (known.empty()) throw InputError("none of these runs names its hosts, so no host can be judged");
  return report;
}

}  // namespace

Report judge_saved_runs(const std::vector<readers::Input>& inputs, const Report& heading) {
  Report report = acceptance_from(inputs);
  // An acceptance test keeps the command that measured it.
  if (report.processes.empty())
    std::tie(report.tool, report.tool_version, report.command) =
        std::tuple("ncclbench", NCCLBENCH_VERSION, heading.command);
  if (report.status == Status::running && !report.processes.empty()) report.ending = Ending::signal;
  if (heading.fabric &&
      std::ranges::any_of(report.uplinks, [](const UplinkTest& test) { return !test.switches.empty(); }))
    throw InputError(
        "--fabric: this test knew its switches already, and its tests of the uplinks hold only for those");
  if (heading.fabric) report.fabric = heading.fabric;
  if (!heading.label.empty()) report.label = heading.label;
  if (!heading.baseline.empty()) report.baseline = heading.baseline;
  for (const auto& [option, value] : heading.options) report.options[option] = value;

  const verdict::Criteria criteria = verdict::criteria_from(report.options);
  std::vector<GroupTest> tests = report.pairs;
  tests.insert(tests.end(), report.groups.begin(), report.groups.end());
  const auto has_latency = [](const GroupTest& test) { return test.latency_us.has_value(); };
  if (criteria.max_latency_us && std::none_of(tests.begin(), tests.end(), has_latency))
    throw InputError("--max-latency needs a size of at most 4 KiB, and these runs have none");
  if (!criteria.expected.empty() && report.processes.empty())
    throw InputError("--expect needs the hosts' inventory, which only an acceptance report has");
  require_comparable_baseline(report, tests);
  diagnose::finalize_report(report);
  return report;
}

std::vector<GroupTest> baseline_from(const readers::Input& input) {
  Report saved = acceptance_from({input});
  std::vector<GroupTest> tests = std::move(saved.pairs);
  tests.insert(tests.end(), saved.groups.begin(), saved.groups.end());
  std::erase_if(tests, [](const GroupTest& test) { return !test.failure.empty() || !(test.busbw_GBps > 0); });
  if (tests.empty())
    throw InputError(input.path.string() + " has no valid result, so it cannot be the baseline");
  return tests;
}

void require_comparable_baseline(const Report& report, const std::vector<GroupTest>& tests) {
  if (report.baseline.empty()) return;
  const verdict::Thresholds thresholds(report);
  const auto has_figure = [&](const GroupTest& test) { return thresholds.baseline_for(test).has_value(); };
  if (tests.empty() || std::any_of(tests.begin(), tests.end(), has_figure)) return;
  const auto describe = [](const GroupTest& test) {
    return fmt::format("{} on {} ranks of {}", test.collective, test.ranks.value_or(0),
                       count_of(test.hosts.size(), "host"));
  };
  throw InputError(fmt::format("the baseline has {}, but this test has {}", describe(report.baseline.front()),
                               describe(tests.front())));
}

}  // namespace ncclbench::accept
