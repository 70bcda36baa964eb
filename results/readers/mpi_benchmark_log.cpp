#include "results/readers/mpi_benchmark_log.hpp"

#include <re2/re2.h>

#include <utility>

#include "results/model/collective.hpp"

namespace ncclbench::readers {
namespace {

bool names_collective(std::string_view name) {
  const std::string lower = lower_case(name);
  const auto holds = [&](std::string_view part) { return contains(lower, part); };
  constexpr std::array parts{"reduce",     "gather", "scatter",   "alltoall",
                             "all-to-all", "bcast",  "broadcast", "barrier"};
  return std::any_of(parts.begin(), parts.end(), holds) && !holds("reduce_local");
}

/// Both suites give one rank's block as the size of these, where nccl-tests gives the whole buffer.
bool has_size_per_rank(const Report& report, std::string_view collective) {
  if (contains(collective, "reduce_scatter")) return report.tool == "imb" && contains(collective, "block");
  return contains(collective, "gather") || contains(collective, "scatter") ||
         contains(collective, "alltoall");
}

void add_bandwidths(Report& report, const std::string& collective) {
  const bool per_rank = has_size_per_rank(report, collective);
  if (per_rank) report.options[std::string(sizes_option)] = sizes_per_rank;
  if (per_rank && !report.rank_count) return;
  for (Row& row : report.results) {
    const double bytes = static_cast<double>(row.bytes) * (per_rank ? *report.rank_count : 1);
    if (row.time_us > 0) row.algbw_GBps = bytes / *row.time_us / 1e3;
  }
}

}  // namespace

void MpiBenchmarkLog::begin_table(std::string_view tool, std::string collective, bool is_collective) {
  LaunchFacts launch = tool == "imb" ? launch_ : std::exchange(launch_, {});
  in_table_ = is_collective;
  saw_other_tests_ |= !is_collective;
  if (!is_collective) return;
  tables_.push_back(
      {.report = {.tool = std::string(tool), .backend = "mpi", .buffers = "host", .timing = "isolated"},
       .launch = std::move(launch),
       .collective = std::move(collective)});
}

/// "OSU MPI-CUDA Non-blocking Allreduce Latency Test v5.8"
void MpiBenchmarkLog::read_osu_title(std::string_view title) {
  const std::vector<std::string> words = split(title, " \t");
  const auto name = std::find_if(words.begin(), words.end(), names_collective);
  std::string collective = name == words.end() ? "" : collective_named(*name);
  if (has(words, "Non-blocking"))
    collective = "i" + (collective == "broadcast" ? "bcast" : lower_case(name == words.end() ? "" : *name));
  std::erase(collective, '-');
  if (has(words, "Neighborhood")) collective = "neighbor_" + collective;
  if (has(words, "Persistent")) collective += "_persistent";

  begin_table("osu", collective, name != words.end());
  if (!in_table_) return;
  Report& report = tables_.back().report;
  if (words.back().starts_with('v')) report.tool_version = words.back().substr(1);
  if (contains(words[1], "CCL")) report.backend = "nccl";
  if (contains(words[1], "CUDA") || contains(words[1], "CCL")) report.buffers = "cuda";
  if (contains(words[1], "ROCM")) report.buffers = "rocm";
}

bool MpiBenchmarkLog::read_imb_line(std::string_view text) {
  if (contains(text, "MPI Benchmark") && contains(text, " part")) {
    if (imb_running_ && !tables_.empty()) tables_.back().cut_off = true;
    static const RE2 version(R"((\d+(?:\.\d+)*(?: Update \d+)?), )", RE2::Latin1);
    RE2::PartialMatch(std::string(text), version, &imb_version_);
    imb_running_ = true;
    in_table_ = false;
  } else if (contains(text, "MPI_Datatype") && contains(text, ":")) {
    (contains(text, "reductions") ? imb_reduced_datatype_ : imb_datatype_) =
        datatype_named(trim(text.substr(text.rfind(':') + 1)));
  } else if (contains(text, "# Benchmarking ")) {
    const std::string name = collective_named(word_after(text, "# Benchmarking "));
    begin_table("imb", name, names_collective(name));
    if (!in_table_) return true;
    tables_.back().report.tool_version = imb_version_;
    tables_.back().datatype = contains(name, "reduce") ? imb_reduced_datatype_ : imb_datatype_;
  } else if (in_table_ && contains(text, "#processes =")) {
    tables_.back().launch.rank_count = parse_number<int>(word_after(text, "#processes ="));
  } else if (contains(text, "All processes entering MPI_Finalize")) {
    imb_running_ = in_table_ = false;
    launch_ = {};
  } else {
    return false;
  }
  return true;
}

void MpiBenchmarkLog::read_header(std::string_view text) {
  Table& table = tables_.back();
  if (contains(text, "# Datatype:")) {
    const std::string_view type = word_after(text, "# Datatype:");
    table.datatype = datatype_named(type.substr(0, type.find('.')));
  } else if (contains(text, "#repetitions")) {
    const std::vector<std::string> names =
        split(text.substr(std::min(text.find("#bytes"), text.find("#rep"))), " \t");
    const auto time = std::find_if(names.begin(), names.end(), [](const std::string& name) {
      return name == "t_avg[usec]" || name == "t_pure[usec]" || name == "t[usec]";
    });
    table.has_sizes = names.front() == "#bytes";
    table.time_column = static_cast<std::size_t>(time - names.begin());
    table.columns = time == names.end() ? 0 : names.size();
  } else if (contains(text, "#") && contains(text, "(us)") && !contains(text, "=")) {
    // Names hold spaces, so count what ends one.
    table.has_sizes = contains(text, "Size");
    table.time_column = table.has_sizes ? 1 : 0;
    const std::vector<std::string> names = split(text, " \t");
    table.columns =
        static_cast<std::size_t>(std::count_if(names.begin(), names.end(), [](const std::string& name) {
          return name.ends_with(')') || name.ends_with("Size") || name == "Iterations" ||
                 name == "Validation";
        }));
  }
}

void MpiBenchmarkLog::read_row(const Line& line) {
  Table& table = tables_.back();
  const std::vector<std::string> all = split(line.text, " \t");
  const auto is_value = [](const std::string& word) {
    return parse_number<double>(word) || word == "Pass" || word == "Fail";
  };
  // Counted from the end, since anything may stand before a row.
  const auto values =
      static_cast<std::size_t>(std::find_if_not(all.rbegin(), all.rend(), is_value) - all.rbegin());
  if (values == 0) return;
  const WordSpan cells = WordSpan(all).last(std::min(values, table.columns));
  const auto point = cells.back().find('.');
  const bool lost_digits = table.time_column + 1 == cells.size() &&
                           (point == std::string::npos || cells.back().size() - point < 3);
  if (!line.ended && (cells.size() < table.columns || lost_digits)) table.cut_off = true;
  if (cells.size() < table.columns || table.time_column >= cells.size() || lost_digits) return;

  const auto bytes = table.has_sizes ? parse_number<std::uint64_t>(cells.front()) : 0;
  const std::optional<double> time = parse_figure(cells[table.time_column]);
  if (!bytes || !time) return;
  Row row{.collective = table.collective,
          .datatype = table.datatype,
          .op = contains(table.collective, "reduce") ? "sum" : "",
          .bytes = *bytes,
          .time_us = time};
  if (has(cells, "Pass")) row.wrong = 0;
  if (has(cells, "Fail"))
    record_failure(table.report, {.text = std::string(line.text), .file = file_, .line = line.number});
  table.report.results.push_back(std::move(row));
}

void MpiBenchmarkLog::read(const Line& line) {
  const std::string_view text = line.text;
  if (const auto title = text.find("# OSU "); title != std::string_view::npos) {
    read_osu_title(text.substr(title + 2));
    return;
  }
  if (contains(text, "#") && read_imb_line(text)) return;
  if (read_preamble(text, launch_) || !in_table_) return;

  Table& table = tables_.back();
  if (read_trailer(text, table.launch)) return;
  if (tells_of_abort(text)) {
    record_failure(table.report,
                   {.rank = line.rank(), .text = std::string(text), .file = file_, .line = line.number});
  } else if (contains(text, "#")) {
    read_header(text);
  } else if (table.columns > 0) {
    read_row(line);
  }
}

std::vector<Report> MpiBenchmarkLog::finish() {
  if (imb_running_ && !tables_.empty()) tables_.back().cut_off = true;
  std::vector<Report> reports;
  for (Table& table : tables_) {
    Report& report = table.report;
    describe_launch(report, table.launch);
    report.options["collective"] = table.collective;
    add_bandwidths(report, table.collective);
    if (report.status != Status::failed) {
      report.status = table.cut_off || report.results.empty() ? Status::incomplete : Status::ok;
    }
    conclude(report);
    reports.push_back(std::move(report));
  }
  return reports;
}

}  // namespace ncclbench::readers
