#include "results/common/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <memory>
#include <random>

#include "results/common/error.hpp"

namespace ncclbench {
namespace {

namespace fs = std::filesystem;

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using OpenFile = std::unique_ptr<std::FILE, CloseFile>;

[[noreturn]] void fail_to_write(const fs::path& path, int error) {
  throw InputError(fmt::format("cannot write {}: {}", path == "-" ? "standard output" : path.string(),
                               std::generic_category().message(error)));
}

bool put_all(std::FILE* file, std::string_view content) {
  return file != nullptr && std::fwrite(content.data(), 1, content.size(), file) == content.size() &&
         std::fflush(file) == 0;
}

std::FILE* separated_output = nullptr;

bool is_standard_output(const fs::path& path) { return path == "-" || path == "/dev/stdout"; }

fs::path behind_links(fs::path path) {
  std::error_code ignored;
  for (int depth = 0; depth < 16 && fs::is_symlink(path, ignored); ++depth) {
    path = path.parent_path() / fs::read_symlink(path, ignored);
  }
  return path;
}

fs::path draft_beside(const fs::path& target, const std::string& name) {
  return target.parent_path() / (".ncclbench-" + name);
}

/// Random, since processes on several hosts may share the directory.
std::string unique_draft_name() { return fmt::format("{:08x}", std::random_device{}()); }

/// Writes the content to a new file beside the target, with the target's permissions.
fs::path write_draft(const fs::path& path, const fs::path& target, const std::string& name,
                     std::string_view content) {
  struct stat old {};
  const bool exists = ::stat(target.c_str(), &old) == 0;
  if (exists && S_ISDIR(old.st_mode)) fail_to_write(path, EISDIR);
  if (exists ? ::access(target.c_str(), W_OK) != 0 : errno != ENOENT) fail_to_write(path, errno);
  if (!target.has_filename()) fail_to_write(path, ENOENT);

  fs::path draft = draft_beside(target, name);
  const OpenFile file(std::fopen(draft.c_str(), "wxe"));
  if (!put_all(file.get(), content)) {
    const int error = errno;
    if (file) ::unlink(draft.c_str());
    fail_to_write(path, error);
  }
  if (exists) ::fchmod(fileno(file.get()), old.st_mode & 0777);
  return draft;
}

}  // namespace

std::optional<std::string> read_file(const fs::path& path) {
  const OpenFile file(std::fopen(path.c_str(), "re"));
  if (!file) return std::nullopt;
  std::string content;
  std::array<char, 16384> block{};
  while (const std::size_t size = std::fread(block.data(), 1, block.size(), file.get())) {
    content.append(block.data(), size);
  }
  if (std::ferror(file.get()) != 0) return std::nullopt;
  return content;
}

void separate_standard_output(bool only_for_report) {
  std::fflush(stdout);
  separated_output = ::fdopen(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "w");
  if (separated_output != nullptr && only_for_report) ::dup2(STDERR_FILENO, STDOUT_FILENO);
}

std::FILE* standard_output() { return separated_output != nullptr ? separated_output : stdout; }

void print_result(std::FILE* screen, std::string_view text) {
  if (!put_all(screen, text) && screen != stderr) fail_to_write("-", errno);
}

bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return is_standard_output(path) || fs::is_other(path, ignored);
}

void write_file(const fs::path& path, std::string_view content) {
  if (!write_file(path, content, {unique_draft_name(), [] { return true; }})) fail_to_write(path, ENOENT);
}

bool write_file(const fs::path& path, std::string_view content, const Draft& draft) {
  if (is_stream(path)) {
    const OpenFile opened(is_standard_output(path) ? nullptr : std::fopen(path.c_str(), "we"));
    if (!put_all(is_standard_output(path) ? standard_output() : opened.get(), content))
      fail_to_write(path, errno);
    return true;
  }
  const fs::path target = behind_links(path);
  const fs::path written = write_draft(path, target, draft.name, content);
  const bool wanted = draft.still_wanted();
  if (wanted && ::rename(written.c_str(), target.c_str()) == 0) return true;
  const int error = errno;
  ::unlink(written.c_str());
  if (!wanted || error == ENOENT) return false;
  // A file that is mounted into a container by itself cannot be replaced, only rewritten.
  if (error == EBUSY && put_all(OpenFile(std::fopen(target.c_str(), "we")).get(), content)) return true;
  fail_to_write(path, error);
}

void discard_draft(const fs::path& path, const std::string& name) {
  ::unlink(draft_beside(behind_links(path), name).c_str());
}

void require_writable(const fs::path& path) {
  if (!is_stream(path)) ::unlink(write_draft(path, behind_links(path), unique_draft_name(), "\n").c_str());
}

void refuse_overwriting(const std::string& target, const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    std::error_code ignored;
    if (!is_stream(target) && std::filesystem::equivalent(input, target, ignored))
      throw InputError(target + " is an input, and would be overwritten");
  }
}

}  // namespace ncclbench
