#include "results/common/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <memory>
#include <mutex>
#include <random>

#include "results/common/error.hpp"
#include "results/common/messages.hpp"
#include "results/common/parallel.hpp"

namespace ncclbench {
namespace {

namespace fs = std::filesystem;

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using OpenFile = std::unique_ptr<std::FILE, CloseFile>;

constexpr std::string_view draft_prefix = ".ncclbench-";

std::FILE* separated_output = nullptr;
std::atomic<int> standard_output_error = 0;
std::mutex pending_write_mutex;
std::optional<PendingWrite> pending_write;

/// Records a write of the main thread for as long as it lives.
class WriteInProgress {
 public:
  explicit WriteInProgress(const fs::path& path) : other_(PendingWrite{path, Clock::now()}) { swap_record(); }
  WriteInProgress(const WriteInProgress&) = delete;
  ~WriteInProgress() { swap_record(); }

 private:
  void swap_record() {
    if (::syscall(SYS_gettid) != ::getpid()) return;
    const std::scoped_lock lock(pending_write_mutex);
    std::swap(pending_write, other_);
  }

  std::optional<PendingWrite> other_;
};

/// Runs a command's first access to its output, and says so where the file system does not answer.
void check_output(const fs::path& path, const std::function<void()>& check) {
  const WriteInProgress writing(path);
  const auto result = start_detached(check);
  if (!is_ready(result, Seconds(3)))
    print_message(fmt::format("waiting for {}, whose file system has not answered for 3 s", path.string()));
  result.get();
}

bool put_all(std::FILE* file, std::string_view content) {
  return file != nullptr && std::fwrite(content.data(), 1, content.size(), file) == content.size() &&
         std::fflush(file) == 0;
}

fs::path behind_links(fs::path path) {
  std::error_code ignored;
  for (int depth = 0; depth < 16 && fs::is_symlink(path, ignored); ++depth) {
    path = path.parent_path() / fs::read_symlink(path, ignored);
  }
  return path;
}

fs::path draft_beside(const fs::path& target, const std::string& name) {
  return target.parent_path() / (std::string(draft_prefix) + name);
}

/// Random, since processes on several hosts may share the directory.
std::string unique_draft_name() { return fmt::format("{:08x}", std::random_device{}()); }

/// Writes the content to a new file beside the target, with the target's permissions.
fs::path write_draft(const fs::path& path, const fs::path& target, const Draft& how,
                     std::string_view content) {
  struct stat old {};
  const bool exists = ::stat(target.c_str(), &old) == 0;
  if (exists && S_ISDIR(old.st_mode)) throw WriteError(path, EISDIR);
  if (exists ? ::access(target.c_str(), W_OK) != 0 : errno != ENOENT) throw WriteError(path, errno);
  if (!target.has_filename()) throw WriteError(path, ENOENT);

  fs::path draft = draft_beside(target, how.name);
  OpenFile file(std::fopen(draft.c_str(), "wxe"));
  if (!file) throw WriteError(path, errno);
  if (exists) ::fchmod(fileno(file.get()), old.st_mode & 0777);
  // NFS reports a full disk or quota only when the file is closed.
  if (put_all(file.get(), content) && (!how.durable || ::fsync(fileno(file.get())) == 0 || errno == EINVAL) &&
      std::fclose(file.release()) == 0)
    return draft;
  const int error = errno;
  ::unlink(draft.c_str());
  throw WriteError(path, error);
}

void replace_file(const fs::path& path, std::string_view content, bool durable) {
  if (!write_file(path, content, {unique_draft_name(), [] { return true; }, durable}))
    throw WriteError(path, ENOENT);
}

}  // namespace

std::string name_of_target(const fs::path& path) { return path == "-" ? "standard output" : path.string(); }

WriteError::WriteError(const fs::path& target, int error)
    : InputError(
          fmt::format("cannot write {}: {}", name_of_target(target), std::generic_category().message(error))),
      path(target) {}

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
  if (!put_all(screen, text) && screen != stderr) throw WriteError("-", errno);
}

void print(std::FILE* screen, std::string_view text) {
  const WriteInProgress writing(screen == stderr ? "/dev/stderr" : "-");
  if (!put_all(screen, text) && screen != stderr && errno != EBADF && errno != EAGAIN)
    standard_output_error = errno;
}

std::optional<WriteError> lost_standard_output() {
  if (standard_output_error == 0) return std::nullopt;
  return WriteError("-", standard_output_error);
}

std::optional<PendingWrite> pending_write_of_main_thread() {
  const std::scoped_lock lock(pending_write_mutex);
  return pending_write;
}

bool is_standard_output(const fs::path& path) { return path == "-" || path == "/dev/stdout"; }

bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return is_standard_output(path) || fs::is_other(path, ignored);
}

void write_file(const fs::path& path, std::string_view content) { replace_file(path, content, false); }

void write_file_durably(const fs::path& path, std::string_view content) {
  replace_file(path, content, true);
  const OpenFile dir(std::fopen((behind_links(path).parent_path() / ".").c_str(), "re"));
  if (dir) ::fsync(fileno(dir.get()));  // for the new name
}

bool write_file(const fs::path& path, std::string_view content, const Draft& draft) {
  const WriteInProgress writing(path);
  if (is_stream(path)) {
    const OpenFile opened(is_standard_output(path) ? nullptr : std::fopen(path.c_str(), "we"));
    if (!put_all(is_standard_output(path) ? standard_output() : opened.get(), content))
      throw WriteError(path, errno);
    return true;
  }
  const fs::path target = behind_links(path);
  const fs::path written = write_draft(path, target, draft, content);
  const bool wanted = draft.still_wanted();
  if (wanted && ::rename(written.c_str(), target.c_str()) == 0) return true;
  const int error = errno;
  ::unlink(written.c_str());
  if (!wanted || error == ENOENT) return false;
  // A file that is mounted into a container by itself cannot be replaced, only rewritten.
  if (error == EBUSY && put_all(OpenFile(std::fopen(target.c_str(), "we")).get(), content)) return true;
  throw WriteError(path, error);
}

void discard_draft(const fs::path& path, const std::string& name) {
  ::unlink(draft_beside(behind_links(path), name).c_str());
}

void discard_all_drafts(const fs::path& dir) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(dir, ignored)) {
    if (entry.path().filename().string().starts_with(draft_prefix)) ::unlink(entry.path().c_str());
  }
}

void write_and_show(const std::function<void()>& write, const std::function<void()>& show) {
  // The files get a start, since a closed pipe may end the process while it prints.
  std::future<void> written = std::async(std::launch::async, write);
  written.wait_for(Seconds(1));
  show();
  written.get();
}

void require_writable(const fs::path& path) {
  check_output(path, [&] {
    if (!is_stream(path))
      ::unlink(write_draft(path, behind_links(path), {unique_draft_name()}, "\n").c_str());
  });
}

void refuse_overwriting(const std::string& target, const std::vector<std::string>& inputs) {
  if (target.empty() || std::ranges::all_of(inputs, &std::string::empty)) return;
  check_output(target, [&] {
    for (const std::string& input : inputs) {
      std::error_code ignored;
      if (!input.empty() && fs::equivalent(input, target, ignored) && !is_stream(target))
        throw InputError(target + " is an input, and would be overwritten");
    }
  });
}

}  // namespace ncclbench
