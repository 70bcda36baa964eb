#include "results/reporters/table_lines.hpp"

#include <tuple>

namespace ncclbench::reporters {

std::vector<TableLine> table_lines(std::span<const Row> rows) {
  const auto call = [](const Row& row) {
    return std::tie(row.collective, row.datatype, row.op, row.root, row.cycle, row.bytes, row.group);
  };
  std::vector<TableLine> lines;
  std::size_t open = 0;  // the first line that may still get its second half
  for (const Row& row : rows) {
    if (!row.in_place) {
      lines.push_back({.out_of_place = &row});
      continue;
    }
    while (open < lines.size() && call(lines[open].either()) != call(row)) ++open;
    if (open == lines.size()) lines.emplace_back();
    lines[open++].in_place = &row;
  }
  return lines;
}

}  // namespace ncclbench::reporters
