#include "bench/matrix/output_dir.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <array>

#include "harness/launcher/captured.hpp"
#include "results/common/files.hpp"
#include "results/diagnose/outcome.hpp"
#include "results/reporters/json.hpp"

namespace ncclbench::matrix {

namespace fs = std::filesystem;

MatrixDir::MatrixDir(const fs::path& path)
    : path_((fs::absolute(path) / "").lexically_normal().parent_path()) {}

void MatrixDir::open() {
  std::error_code error;
  fs::create_directories(path_ / "logs", error);
  if (error)
    throw InputError(fmt::format("cannot create the directory {}: {}", path_.string(), error.message()));
  require_writable(path_ / "comparison.json");
  lock_ = os::UniqueFd(::open((path_ / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  // Some network filesystems have no locks, which is no reason to stop.
  if (::flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw InputError("another matrix run is writing to " + path_.string());
}

fs::path MatrixDir::log(const RunConfig& config, int launch) const {
  return path_ / "logs" / fmt::format("{}.{}.log", config.file_name(), launch);
}

fs::path MatrixDir::report(const RunConfig& config, int launch) const {
  return path_ / "reports" / config.file_name() / fmt::format("{}.json", launch);
}

std::string MatrixDir::tag() const {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  return fmt::format("{:08x}", std::hash<std::string>{}(host.data() + path_.string()) & 0xffffffff);
}

std::optional<Report> MatrixDir::resume(const RunConfig& config, int launch, const std::string& id) const {
  std::optional<Report> stored = launcher::captured_report(read_file(report(config, launch)).value_or(""));
  if (stored && diagnose::is_valid_run(*stored) && stored->launch_id == id) return stored;
  for (const fs::path& file : {report(config, launch), log(config, launch)}) {
    for (int attempt = 1; fs::exists(file); ++attempt) {
      const fs::path aside =
          path_ / "earlier" /
          fmt::format("{}.{}-{}{}", config.file_name(), launch, attempt, file.extension().string());
      fs::create_directories(aside.parent_path());
      if (!fs::exists(aside)) fs::rename(file, aside);
    }
  }
  return std::nullopt;
}

void MatrixDir::keep(const RunConfig& config, int launch, const Report& measured) const {
  fs::create_directories(report(config, launch).parent_path());
  write_file(report(config, launch), reporters::render_json(measured));
}

}  // namespace ncclbench::matrix
