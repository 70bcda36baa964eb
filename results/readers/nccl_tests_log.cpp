#include "results/readers/nccl_tests_log.hpp"

#include <re2/re2.h>

#include <array>
#include <utility>

namespace ncclbench::readers {
namespace {

/// The words of the "# nThread" line, and the long names of their options.
constexpr std::array<std::pair<std::string_view, std::string_view>, 8> banner_options{{
    {"nThread ", "nthreads"},
    {"nGpus ", "ngpus"},
    {"minBytes ", "minbytes"},
    {"maxBytes ", "maxbytes"},
    {"warmup iters:", "warmup_iters"},
    {"agg iters:", "agg_iters"},
    {"validation:", "check"},
    {"graph:", "cudagraph"},
}};

Settings parse_banner(std::string_view text) {
  Settings options;
  for (const auto& [phrase, option] : banner_options) {
    if (const std::string_view value = word_after(text, phrase); !value.empty())
      options.emplace(option, value);
  }
  const std::string_view step = word_after(text, "step:");
  if (!step.empty())
    options[contains(step, "factor") ? "stepfactor" : "stepbytes"] = step.substr(0, step.find('('));
  if (const auto warmup = text.find("warmup iters:"); warmup != std::string_view::npos) {
    options["iters"] = word_after(text.substr(warmup + 8), "iters:");
  }
  return options;
}

std::optional<ListedRank> parse_device_line(std::string_view text) {
  if (!contains(text, "Rank ") || !contains(text, "device ")) return std::nullopt;
  static const RE2 pattern(
      R"(Rank +(\d+) +(?:Group +(\d+) +)?(?:Pid +(\d+) +)?(?:on +(\S+)|uses) +device +(\d+) +\[(\S*)\] *(.*))",
      RE2::Latin1);
  ListedRank listed;
  Gpu gpu;
  std::string group, pid, device;
  if (!RE2::PartialMatch({text.data(), text.size()}, pattern, &listed.rank, &group, &pid, &listed.host,
                         &device, &gpu.pci_address, &gpu.name)) {
    return std::nullopt;
  }
  listed.group = parse_number<int>(group).value_or(0);
  listed.pid = parse_number<int>(pid);
  gpu.index = parse_number<int>(device);
  gpu.name = trim(gpu.name);
  listed.gpu = gpu;
  return listed;
}

}  // namespace

void NcclTestsLog::enter(Part part) {
  const bool repeats = part == Part::devices || part >= Part::rows;
  const bool second_header = part == Part::header && part_ == Part::header;
  if (part < part_ || (part == part_ && !repeats && !second_header)) end_run();
  part_ = part;
  run_.announced |= part < Part::header;
}

void NcclTestsLog::end_row() {
  if (!row_) return;
  const std::vector<Row> rows = finish_table_row(*row_, run_.layout);
  std::vector<Row>& results = run_.report.results;
  const bool lacks_half =
      rows.size() == 1 && !rows.front().in_place && !results.empty() && results.back().in_place;
  run_.unfinished_bytes = rows.empty() || lacks_half ? std::optional(row_->start.bytes) : std::nullopt;
  results.insert(results.end(), rows.begin(), rows.end());
  row_.reset();
}

void NcclTestsLog::end_run() {
  end_row();
  const bool began = part_ != Part::nothing || run_.report.status == Status::failed;
  if (began) reports_.push_back(report_of(std::move(run_), declared_));
  run_ = {};
  part_ = Part::nothing;
  hosts_.clear();
}

bool NcclTestsLog::read_announcement(std::string_view text) {
  if (contains(text, "ccl-tests version ")) {
    enter(Part::version);
    if (contains(text, "rccl-tests")) run_.report.tool = "rccl-tests";
    run_.report.tool_version = word_after(text, "-tests version ");
    if (const auto code = parse_number<int>(word_after(text, "ccl-library="))) {
      run_.versions["nccl"] = nccl_version_named(*code);
    }
  } else if (contains(text, "Collective test starting:")) {
    enter(Part::name);
    run_.collective = collective_named(word_after(text, "starting:"));
  } else if (contains(text, "nThread") && contains(text, "minBytes")) {
    enter(Part::options);
    run_.report.options = parse_banner(text);
  } else if (contains(text, "rccl-tests: Version")) {
    run_.report.tool = "rccl-tests";
    run_.report.tool_version = word_after(text, "Version");
  } else if (contains(text, "RCCL version") && part_ != Part::footer) {
    const std::string_view version =
        word_after(text, contains(text, "version :") ? "version :" : "RCCL version");
    run_.versions["rccl"] = version.substr(0, version.find_first_of("-+"));
  } else if (contains(text, "Blocking Enabled")) {
    const bool barrier = contains(text, "barrier after each") && !contains(text, "inner");
    run_.report.timing = barrier && contains(text, "excludes barrier") ? "isolated" : "blocking";
  } else if (std::optional<ListedRank> listed = parse_device_line(text)) {
    enter(Part::devices);
    const std::string host = listed->host.substr(0, listed->host.find('.'));
    if (!host.empty() && (hosts_.empty() || hosts_.back() != host)) hosts_.push_back(host);
    run_.ranks.push_back(std::move(*listed));
  } else {
    return false;
  }
  return true;
}

bool NcclTestsLog::read_footer(const Line& line) {
  const bool judges_values = contains(line.text, "Out of bounds values");
  if (!judges_values && !contains(line.text, "Avg bus bandwidth")) return false;
  if (part_ == Part::nothing) return true;  // a footer alone, as grep leaves it, is no run
  end_row();
  enter(Part::footer);
  const bool failed = contains(line.text, "FAILED");
  if (judges_values) run_.values_in_bounds = !failed;
  run_.concluded |= !judges_values || contains(line.text, "OK");
  if (failed)
    record_failure(run_.report, {.text = std::string(line.text), .file = file_, .line = line.number});
  return true;
}

void NcclTestsLog::read_failure(const Line& line) {
  if (!contains(line.text, "Test ") && !contains(line.text, " failure ")) return;
  static const RE2 pattern(
      R"((?:([\w.-]+): )?(?:Test \w+ failure|Test timeout|(?:Cuda|NCCL) failure \S+\.(?:cu|h):\d)|pid \d+: Test failure)",
      RE2::Latin1);
  std::string host;
  if (!RE2::PartialMatch({line.text.data(), line.text.size()}, pattern, &host)) return;
  const auto known = std::find_if(hosts_.begin(), hosts_.end(),
                                  [&](const std::string& name) { return host.ends_with(name); });
  if (row_ && known != hosts_.end() && !has(hosts_, host)) host = *known;  // it was glued to a cell
  record_failure(run_.report, {.host = host,
                               .rank = line.rank(),
                               .text = std::string(line.text.substr(host.empty() ? 0 : line.text.find(host))),
                               .file = file_,
                               .line = line.number});
}

void NcclTestsLog::read_table(const Line& line) {
  const std::vector<std::string> words = split(line.text, " \t");
  if (has(words, "in-place") || has(words, "out-of-place")) {
    // Without its hash it is the rest of a wrapped line.
    if (has(words, "out-of-place") || contains(line.text, "#")) only_in_place_ = !has(words, "out-of-place");
  } else if (std::optional<TableLayout> layout = parse_table_header(words)) {
    enter(Part::header);
    layout->only_in_place = std::exchange(only_in_place_, false);
    run_.layout = layout;
  } else if (std::optional<TableRow> row = start_table_row(words, run_.layout, hosts_)) {
    const bool is_prose =
        (part_ < Part::header || part_ == Part::footer) && finish_table_row(*row, {}).empty();
    if (is_prose) return;
    end_row();
    enter(Part::rows);
    row_ = std::move(row);
  } else if (row_) {
    continue_table_row(*row_, words, hosts_);
  }
}

void NcclTestsLog::read(const Line& line) {
  if (contains(line.text, "\t")) {
    std::string spaced(line.text);
    std::ranges::replace(spaced, '\t', ' ');
    Line plain = line;
    plain.text = spaced;
    return read(plain);
  }
  const std::optional<NcclLogLine> from_nccl = parse_nccl_line(line.text);
  if (from_nccl) declared_.add(*from_nccl);
  // Most of a long log is NCCL's own lines, and only one that began inside a row can hold cells.
  const std::string_view text = trim(line.text);
  const bool may_hold_cells = !text.empty() && text[0] >= '0' && text[0] <= '9';
  if (from_nccl && !may_hold_cells && !contains(text, "#")) return;
  if (read_announcement(text) || read_footer(line)) return;
  read_table(line);
  read_failure(line);
}

std::vector<Report> NcclTestsLog::finish() {
  end_run();
  return std::move(reports_);
}

}  // namespace ncclbench::readers
