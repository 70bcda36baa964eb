#pragma once

#include <cstdint>
#include <optional>

#include "results/logs/signatures.hpp"
#include "results/readers/line_source.hpp"

namespace ncclbench::logs {

/// Follows the banners, rows and footers of nccl-tests, and the rows of OSU, in one file.
class BenchmarkRuns {
 public:
  struct Row {
    std::uint64_t bytes = 0;
    std::uint64_t line = 0;
  };

  void add(int place, const readers::Line& line);

  /// The line of the banner of a run that has neither its largest size nor its footer.
  std::optional<std::uint64_t> unfinished() const { return open_; }

  /// Whether two runs were under way at once, or a rank other than the first printed a banner.
  bool overlapped() const { return overlapped_; }

  /// Unless a footer follows it.
  std::optional<Row> last_row() const { return last_row_; }

 private:
  std::optional<Row> last_row_;
  std::optional<std::uint64_t> open_;
  std::uint64_t largest_bytes_ = 0;
  bool just_began_ = false;
  bool overlapped_ = false;
};

}  // namespace ncclbench::logs
