#include "harness/matrix/folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <array>

#include "results/diagnose/outcome.hpp"
#include "results/launch/captured.hpp"
#include "results/render/json.hpp"
#include "results/support/files.hpp"

namespace ncclbench {

namespace fs = std::filesystem;

MatrixFolder::MatrixFolder(const fs::path& path)
    : path_((fs::absolute(path) / "").lexically_normal().parent_path()) {}

void MatrixFolder::open() {
  std::error_code error;
  fs::create_directories(path_ / "logs", error);
  if (error) throw InputError(fmt::format("cannot make the folder {}: {}", path_.string(), error.message()));
  require_writable(path_ / "comparison.json");
  lock_ = Descriptor(::open((path_ / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  // Some network filesystems have no locks, which is no reason to stop.
  if (::flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw InputError("another matrix is running into " + path_.string());
}

fs::path MatrixFolder::log(const Recipe& recipe, int launch) const {
  return path_ / "logs" / fmt::format("{}.{}.log", recipe.file_name(), launch);
}

fs::path MatrixFolder::report(const Recipe& recipe, int launch) const {
  return path_ / "reports" / recipe.file_name() / fmt::format("{}.json", launch);
}

std::string MatrixFolder::tag() const {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  return fmt::format("{:08x}", std::hash<std::string>{}(host.data() + path_.string()) & 0xffffffff);
}

std::optional<Report> MatrixFolder::resume(const Recipe& recipe, int launch, const std::string& id) const {
  std::optional<Report> stored = captured_report(read_file(report(recipe, launch)).value_or(""));
  if (stored && is_sound(*stored) && stored->launch_id == id) return stored;
  for (const fs::path& file : {report(recipe, launch), log(recipe, launch)}) {
    for (int attempt = 1; fs::exists(file); ++attempt) {
      const fs::path aside =
          path_ / "earlier" /
          fmt::format("{}.{}-{}{}", recipe.file_name(), launch, attempt, file.extension().string());
      fs::create_directories(aside.parent_path());
      if (!fs::exists(aside)) fs::rename(file, aside);
    }
  }
  return std::nullopt;
}

void MatrixFolder::keep(const Recipe& recipe, int launch, const Report& measured) const {
  fs::create_directories(report(recipe, launch).parent_path());
  write_file(report(recipe, launch), render_json(measured));
}

}  // namespace ncclbench
