#include "results/readers/read.hpp"

#include <fmt/format.h>

#include "results/common/units.hpp"
#include "results/readers/line_source.hpp"
#include "results/readers/mpi_benchmark_log.hpp"
#include "results/readers/nccl_tests_log.hpp"

namespace ncclbench::readers {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t largest_json_bytes = 512 * MiB;

std::vector<Report> read_log(TextSource& text) {
  NcclTestsLog nccl_tests(text.name());
  MpiBenchmarkLog mpi_benchmarks(text.name());
  LineSource lines(text);
  while (const std::optional<Line> line = lines.next()) {
    nccl_tests.read(*line);
    mpi_benchmarks.read(*line);
  }
  std::vector<Report> reports = nccl_tests.finish();
  for (Report& report : mpi_benchmarks.finish()) reports.push_back(std::move(report));
  if (!reports.empty()) return reports;
  throw NoRunsError(fmt::format("{}: {}", text.name(),
                                mpi_benchmarks.saw_other_tests()
                                    ? "holds only point-to-point tests, and no collective"
                                    : "holds no ncclbench report and no output of nccl-tests, OSU or IMB"));
}

/// Whether a file in a directory could be a launch's output, going by its name.
bool may_hold_runs(const fs::path& file) {
  constexpr std::array others{".err", ".html", ".png", ".jpg", ".svg",  ".pdf", ".xml",  ".csv",
                              ".md",  ".toml", ".sh",  ".py",  ".prom", ".db",  ".xlsx", ".lock"};
  return !file.filename().string().starts_with('.') && !has(others, lower_case(file.extension().string()));
}

Input read_dir(const fs::path& dir, Detail detail) {
  std::vector<fs::path> files;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(dir, error)) {
    std::error_code ignored;
    if (entry.is_regular_file(ignored) && may_hold_runs(entry.path())) files.push_back(entry.path());
  }
  if (error) throw InputError(fmt::format("{}: {}", dir.string(), error.message()));

  Input input{.path = dir};
  for (const fs::path& file : sorted_unique(std::move(files))) {
    try {
      TextSource text(file);
      input.files.push_back({file, read_reports(text, detail)});
    } catch (const NoRunsError& reason) {
      input.passed_over.emplace_back(reason.what());
    }
  }
  if (input.files.empty()) throw InputError(dir.string() + ": no file in this directory holds a run");
  return input;
}

}  // namespace

std::vector<Report> read_reports(TextSource& text, Detail detail) {
  if (text.peek().empty()) text.fail("is empty");
  if (!starts_as_json(text.peek())) return read_log(text);
  const std::string json = text.read_all(largest_json_bytes);
  try {
    return read_json_documents(json, detail);
  } catch (const NoRunsError& reason) {
    throw NoRunsError(fmt::format("{}: {}", text.name(), reason.what()));
  } catch (const InputError& error) {
    text.fail(error.what());
  }
}

Input read_input(const fs::path& path, Detail detail) {
  std::error_code ignored;
  if (path != "-" && fs::is_directory(path, ignored)) return read_dir(path, detail);
  TextSource text(path);
  Input input{.path = path};
  input.files.push_back({path, read_reports(text, detail)});
  return input;
}

std::string short_name(const fs::path& path) {
  if (path == "-") return "stdin";
  std::error_code ignored;
  const fs::path whole = fs::absolute(path, ignored).lexically_normal();
  fs::path name = (whole.has_filename() ? whole : whole.parent_path()).filename();
  constexpr std::array extensions{".gz", ".json", ".log", ".txt", ".out"};
  while (has(extensions, name.extension().string())) name = name.stem();
  return name;
}

}  // namespace ncclbench::readers
