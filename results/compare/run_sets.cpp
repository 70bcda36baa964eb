#include "results/compare/run_sets.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace ncclbench::compare {

std::vector<Report> all_reports(readers::Input input) {
  std::vector<Report> reports;
  for (readers::FileRuns& file : input.files)
    std::move(file.reports.begin(), file.reports.end(), std::back_inserter(reports));
  return reports;
}

std::string shared_label(const std::vector<Report>& reports) {
  const auto differs = [&](const Report& report) { return report.label != reports.front().label; };
  return reports.empty() || std::any_of(reports.begin(), reports.end(), differs) ? "" : reports.front().label;
}

std::vector<RunSet> run_sets_of(std::vector<readers::Input> inputs) {
  std::vector<RunSet> sets;
  std::vector<std::array<std::string, 3>> fallbacks;
  for (readers::Input& input : inputs) {
    const std::string path = input.path;
    fallbacks.push_back({readers::short_name(path), path, fmt::format("{} ({})", path, sets.size() + 1)});
    std::vector<Report> reports = all_reports(std::move(input));
    std::string label = shared_label(reports);
    sets.push_back({.label = std::move(label), .reports = std::move(reports)});
  }
  for (std::size_t step = 0; step < 3; ++step) {
    std::map<std::string, int> uses;
    for (const RunSet& runs : sets) ++uses[runs.label];
    for (std::size_t i = 0; i < sets.size(); ++i) {
      if (sets[i].label.empty() || uses[sets[i].label] > 1) sets[i].label = fallbacks[i].at(step);
    }
  }
  return sets;
}

}  // namespace ncclbench::compare
