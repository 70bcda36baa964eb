#include "tests/stand_in/log.hpp"

#include <strings.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <ctime>
#include <mutex>

#include "tests/stand_in/result.hpp"
#include "tests/stand_in/switches.hpp"

namespace stand_in {
namespace {

enum class Level { none, version, warn, info };

Level level_asked_for() {
  const auto is = [asked = variable("NCCL_DEBUG")](const char* name) {
    return ::strcasecmp(asked.c_str(), name) == 0;
  };
  if (is("INFO") || is("TRACE")) return Level::info;
  return is("WARN") ? Level::warn : is("VERSION") ? Level::version : Level::none;
}

std::FILE* open_log(Level level) {
  const std::string pattern = variable("NCCL_DEBUG_FILE");
  std::string path;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char code = pattern[i] == '%' ? pattern[i + 1] : '\0';
    if (code == 'h' || code == 'p' || code == '%') ++i;
    path += code == 'h' ? host_name() : code == 'p' ? text(::getpid()) : text(pattern[i]);
  }
  std::FILE* file = level >= Level::warn ? std::fopen(path.c_str(), "we") : nullptr;
  return file != nullptr ? file : stdout;
}

void write_line(Level level, const std::string& line) {
  static const Level threshold = level_asked_for();
  static std::FILE* const file = open_log(threshold);
  if (level > threshold) return;
  std::fputs((line + '\n').c_str(), file);
  std::fflush(file);
}

std::string line_prefix() { return text(host_name(), ':', ::getpid(), ':', ::gettid(), " [0] "); }

std::string timestamp() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> stamp{};
  std::strftime(stamp.data(), stamp.size(), "[%F %T] ", ::localtime_r(&now, &parts));
  return stamp.data();
}

std::mutex warning_mutex;
std::string latest_warning;

}  // namespace

void log_version() {
  const int code = reported_version();
  const int major_unit = code < 10000 ? 1000 : 10000;
  const std::string version = text(code / major_unit, '.', code % major_unit / 100, '.', code % 100);
  // Up to 2.21 NCCL prints it on standard output, whatever NCCL_DEBUG_FILE says.
  if (code < 22200 && level_asked_for() != Level::none) {
    std::printf("NCCL version %s+stand-in\n", version.c_str());
    std::fflush(stdout);
  }
  write_line(Level::version, text(line_prefix(), "NCCL INFO NCCL version ", version, "+stand-in"));
}

void log_info(const std::string& message) { write_line(Level::info, line_prefix() + "NCCL INFO " + message); }

void log_call(const std::string& message) {
  static const bool wanted = variable("NCCL_DEBUG_SUBSYS").find("COLL") != std::string::npos;
  if (wanted) log_info(message);
}

void log_warning(const std::string& message) {
  const std::scoped_lock lock(warning_mutex);
  latest_warning = message;
  write_line(Level::warn, text('\n', timestamp(), line_prefix(), "stand_in.cc:1 NCCL WARN ", message));
}

const char* last_warning() {
  thread_local std::string copy;
  const std::scoped_lock lock(warning_mutex);
  copy = latest_warning;
  return copy.c_str();
}

}  // namespace stand_in
