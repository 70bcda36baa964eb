#include "results/readers/nccl_tests_row.hpp"

#include <re2/re2.h>

#include <utility>

#include "results/model/datatype.hpp"
#include "results/readers/external_run.hpp"

namespace ncclbench::readers {
namespace {

constexpr std::size_t cells_per_placement = 4;  // time, algbw, busbw, #wrong
constexpr std::size_t most_cells = 24;

/// rccl-tests marks a deviation that is too large with an asterisk.
std::string_view without_asterisk(std::string_view cell) { return cell.substr(0, cell.find('*')); }

bool is_cell(std::string_view word) {
  return word == "N/A" || parse_number<double>(without_asterisk(word)).has_value();
}

bool is_op(std::string_view word) { return word == "none" || has(names_of(Op{}), word); }

/// The row's own part of a word such as "-1node7:4211:4211", where a log line began in the middle of the row.
/// Only a known host tells where "0" ends and a container's name "51e6e78" begins.
std::string before_host_name(std::string_view word, const std::vector<std::string>& hosts) {
  const auto colon = word.find(':');
  const std::string_view glued = word.substr(0, colon);
  std::size_t longest = 0;
  for (const std::string& host : hosts) {
    if (colon != std::string_view::npos && glued.ends_with(host)) longest = std::max(longest, host.size());
  }
  if (longest > 0) return std::string(glued.substr(0, glued.size() - longest));

  static const RE2 leading(R"(^(N/A|sum|prod|max|min|avg|none|\de[+-]\d\d|-?\d+)[A-Za-z\[])", RE2::Latin1);
  std::string own;
  RE2::PartialMatch(std::string(word), leading, &own);
  return own;
}

/// The words up to the first that cannot be part of a row.
std::vector<std::string> leading_cells(WordSpan words, const std::vector<std::string>& hosts) {
  std::vector<std::string> cells;
  for (const std::string& word : words.first(std::min(words.size(), most_cells))) {
    const bool whole = is_cell(word) || is_op(word);
    const std::string cell = whole ? word : before_host_name(word, hosts);
    if (is_cell(cell) || is_op(cell)) cells.push_back(cell);
    if (!whole) break;
  }
  return cells;
}

std::optional<std::uint64_t> wrong_count(const TableRow& row, std::string_view cell,
                                         const std::optional<TableLayout>& layout) {
  if (cell == "N/A") return std::nullopt;
  const std::optional<double> value = parse_figure(without_asterisk(cell));
  const bool counted =
      layout ? layout->counts_wrong : !contains(cell, "e") || (row.start.root && value > 1e5);
  if (counted && value) return static_cast<std::uint64_t>(*value);
  return deviation_checked;
}

}  // namespace

std::optional<TableLayout> parse_table_header(WordSpan words) {
  if (!has(words, "algbw") || !has(words, "busbw") || !has(words, "type")) return std::nullopt;
  return TableLayout{.has_op = has(words, "redop") || has(words, "op"),
                     .has_root = has(words, "root"),
                     .counts_wrong = has(words, "#wrong"),
                     .cpu_time = has(words, "cputime"),
                     .milliseconds = has(words, "res") || has(words, "delta"),
                     .per_iteration = has(words, "i_min")};
}

std::optional<TableRow> start_table_row(WordSpan words, const std::optional<TableLayout>& layout,
                                        const std::vector<std::string>& hosts) {
  for (std::size_t i = 2; i < words.size(); ++i) {
    const auto bytes = parse_number<std::uint64_t>(words[i - 2]);
    const auto count = parse_number<std::uint64_t>(words[i - 1]);
    if (!bytes || !count || *count > *bytes || is_cell(words[i])) continue;
    std::string datatype = datatype_named(words[i]);
    if (datatype.empty() && contains(words[i], ":"))
      datatype = datatype_named(before_host_name(words[i], hosts));
    const bool is_newer_type = layout && i == 2 && words.size() >= 3 + cells_per_placement && is_op(words[3]);
    if (datatype.empty() && !is_newer_type) continue;

    TableRow row{
        .start = {.datatype = datatype.empty() ? words[i] : datatype, .bytes = *bytes, .count = count},
        .cells = leading_cells(words.subspan(i + 1), hosts)};
    if (!row.cells.empty() && is_op(row.cells.front())) {
      if (row.cells.front() != "none") row.start.op = row.cells.front();
      row.cells.erase(row.cells.begin());
    }
    // A time under 10,000 has a decimal point, and a bandwidth after it.
    const auto root = row.cells.empty() ? std::nullopt : parse_number<int>(row.cells.front());
    if (root && (layout ? layout->has_root : *root < 10000)) {
      row.start.root = root;
      row.cells.erase(row.cells.begin());
    }
    return row;
  }
  return std::nullopt;
}

bool continue_table_row(TableRow& row, WordSpan words, const std::vector<std::string>& hosts) {
  const std::vector<std::string> cells = leading_cells(words, hosts);
  if (row.cells.size() % cells_per_placement != 0) return false;  // a wrapped line may have split a number
  if (cells.size() < cells_per_placement || !contains(cells[1], ".") || row.cells.size() >= most_cells)
    return false;
  row.cells.insert(row.cells.end(), cells.begin(), cells.end());
  return true;
}

std::vector<Row> finish_table_row(const TableRow& row, const std::optional<TableLayout>& layout) {
  const bool per_iteration = layout ? layout->per_iteration : row.cells.size() >= 4 * cells_per_placement;
  const std::size_t stride = per_iteration ? 2 * cells_per_placement : cells_per_placement;
  std::vector<Row> rows;
  for (std::size_t at = 0; at <= stride && at + cells_per_placement <= row.cells.size(); at += stride) {
    const std::optional<double> time = parse_figure(row.cells[at]);
    if (!time) continue;
    Row& result = rows.emplace_back(row.start);
    result.in_place = at > 0 || (layout && layout->only_in_place);
    result.time_us = layout && layout->milliseconds ? *time * 1000 : *time;
    result.algbw_GBps = parse_figure(row.cells[at + 1]);
    result.busbw_GBps = parse_figure(row.cells[at + 2]);
    result.wrong = wrong_count(row, row.cells[at + 3], layout);
    if (result.root < 0) result.root.reset();
    if (!layout || !layout->cpu_time) continue;
    // With -C the time that the call took shows only in the bandwidth, and at small sizes not precisely.
    result.cpu_time_us = std::exchange(result.time_us, std::nullopt);
    if (result.algbw_GBps >= 0.5)
      result.time_us = static_cast<double>(result.bytes) / *result.algbw_GBps / 1e3;
  }
  return rows;
}

}  // namespace ncclbench::readers
