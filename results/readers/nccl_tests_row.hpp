#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/model/row.hpp"
#include "results/readers/words.hpp"

namespace ncclbench::readers {

/// What the header of an nccl-tests table says of its rows.
struct TableLayout {
  bool has_op = false;
  bool has_root = false;
  bool counts_wrong = false;  // "#wrong"; before September 2022 the column held the largest deviation
  bool cpu_time = false;      // -C
  bool milliseconds = false;  // until 2019
  bool only_in_place = false;
  bool per_iteration = false;  // four more columns for each placement
};

/// Nothing for a line that is no header.
std::optional<TableLayout> parse_table_header(WordSpan words);

/// A row that may lack cells still: nccl-tests prints it in three parts, and other output can come between.
struct TableRow {
  Row start;  // size, count, datatype and operation
  std::vector<std::string> cells;
};

/// Finds a row by its datatype, whatever stands before it.
std::optional<TableRow> start_table_row(WordSpan words, const std::optional<TableLayout>& layout,
                                        const std::vector<std::string>& hosts);

/// Adds the cells of a line that goes on with a row. Returns whether it does.
bool continue_table_row(TableRow& row, WordSpan words, const std::vector<std::string>& hosts);

/// A row for each placement that has all its cells. One whose check gave a deviation, not a count, has the
/// wrong count `deviation_checked` until the footer says what came of it.
std::vector<Row> finish_table_row(const TableRow& row, const std::optional<TableLayout>& layout);

inline constexpr std::uint64_t deviation_checked = ~std::uint64_t{0};

}  // namespace ncclbench::readers
