#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "bench/matrix/plan.hpp"
#include "harness/os/unique_fd.hpp"
#include "results/model/report.hpp"

namespace ncclbench::matrix {

/// The output directory, which is also all the state that a rerun resumes from.
class MatrixDir {
 public:
  explicit MatrixDir(const std::filesystem::path& path);

  /// Creates it, and locks it against a second run. Throws InputError.
  void open();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path log(const RunConfig& config, int launch) const;

  /// The same for every run into this directory from this host, and for no other.
  std::string tag() const;

  /// The report of a launch that ended well under this `launch_id`. Any other report and log of that launch
  /// are moved to earlier/.
  std::optional<Report> resume(const RunConfig& config, int launch, const std::string& id) const;

  void keep(const RunConfig& config, int launch, const Report& report) const;

 private:
  std::filesystem::path report(const RunConfig& config, int launch) const;

  std::filesystem::path path_;
  os::UniqueFd lock_;
};

}  // namespace ncclbench::matrix
