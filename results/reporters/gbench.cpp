#include "results/reporters/gbench.hpp"

#include <map>

#include "results/common/json_fields.hpp"

namespace ncclbench::reporters {
namespace {

class GbenchDocument {
 public:
  void add(const std::string& label, const compare::SeriesKey& series, std::uint64_t bytes, double time_us) {
    std::string name;
    for (const std::string& part : {label, series.collective, series.datatype, series.op}) {
      if (!part.empty()) name += part + "/";
    }
    name += (series.in_place ? "in_place/" : "out_of_place/") + std::to_string(bytes);
    const auto [entry, added] = places_.try_emplace(name, cases_.size());
    if (added) cases_.push_back({name, {}});
    cases_[entry->second].second.push_back(time_us);
  }

  std::string text() const {
    Json benchmarks = Json::array();
    for (const auto& [name, times] : cases_) {
      for (std::size_t i = 0; i < times.size(); ++i) {
        // The tools need a CPU time, and a collective's only cost is the time that it takes.
        benchmarks.push_back({{"name", name},
                              {"run_name", name},
                              {"run_type", "iteration"},
                              {"repetitions", times.size()},
                              {"repetition_index", i},
                              {"iterations", 1},
                              {"real_time", times[i]},
                              {"cpu_time", times[i]},
                              {"time_unit", "us"}});
      }
    }
    return dump({{"context", {{"executable", "ncclbench"}, {"json_schema_version", 1}}},
                 {"benchmarks", benchmarks}},
                1) +
           "\n";
  }

 private:
  std::vector<std::pair<std::string, std::vector<double>>> cases_;
  std::map<std::string, std::size_t> places_;
};

}  // namespace

std::string render_gbench(const std::vector<Report>& reports) {
  GbenchDocument document;
  for (const Report& report : reports) {
    for_each_row(report, [&](const Row& row) {
      if (row.time_us)
        document.add("", {row.collective, row.datatype, row.op, row.in_place}, row.bytes, *row.time_us);
    });
  }
  return document.text();
}

std::string render_gbench(const compare::Comparison& comparison) {
  GbenchDocument document;
  for (const compare::Configuration& own : comparison.configurations) {
    for (const auto& [series, points] : own.curves) {
      for (const compare::Point& point : points) {
        for (const double time : point.launch_times_us) document.add(own.label, series, point.bytes, time);
      }
    }
  }
  return document.text();
}

}  // namespace ncclbench::reporters
