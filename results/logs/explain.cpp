#include "results/logs/explain.hpp"

#include <fmt/format.h>

#include "results/common/text.hpp"
#include "results/diagnose/outcome.hpp"
#include "results/diagnose/rule_registry.hpp"
#include "results/logs/log_reader.hpp"
#include "results/readers/read.hpp"

namespace ncclbench::logs {
namespace {

namespace fs = std::filesystem;

/// Scripts and code hold error messages that nobody printed.
bool may_be_log(const fs::path& file) {
  constexpr std::array others{".py", ".sh", ".sbatch", ".slurm", ".md", ".html", ".yaml", ".yml",
                              ".c",  ".cc", ".cpp",    ".cu",    ".h",  ".hpp",  ".toml", ".ipynb"};
  return !has(others, lower_case(file.extension().string()));
}

std::vector<fs::path> logs_under(const fs::path& dir) {
  std::vector<fs::path> files;
  std::error_code error;
  fs::recursive_directory_iterator entry(dir, fs::directory_options::skip_permission_denied, error);
  for (; !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    std::error_code ignored;
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file(ignored) && may_be_log(entry->path())) {
      files.push_back(entry->path());
    }
  }
  if (error) throw InputError(fmt::format("{}: {}", dir.string(), error.message()));
  return sorted_unique(std::move(files));
}

void read_log_or_report(LogReader& reader, readers::TextSource& text) {
  if (!readers::starts_as_json(text.peek()) ||
      value_of(readers::leading_json_fields(text.peek()), "schema") != Report().schema)
    return reader.read(text);
  for (const Report& report : readers::read_reports(text, readers::Detail::without_samples))
    reader.adopt(diagnose::findings_with_outcome(report));
}

/// A job's directory also holds checkpoints and pictures.
void read_job_dir(LogReader& reader, const fs::path& dir, std::vector<std::string>& notes) {
  bool any = false;
  for (const fs::path& file : logs_under(dir)) {
    try {
      readers::TextSource text(file);
      read_log_or_report(reader, text);
      any = true;
    } catch (const InputError& reason) {
      notes.push_back(fmt::format("passed over {}", reason.what()));
    }
  }
  if (!any) throw InputError(dir.string() + ": this directory holds no log");
}

/// ncclbench saw more than it printed, so its own findings in a log come before those drawn from the text.
Report judge_log(LogReader& reader) {
  Report report = reader.finish();
  Findings own = std::exchange(report.findings, {});
  if (!has_severity(own, Severity::error)) {
    for (Finding& finding : diagnose::diagnose(report)) {
      const auto same = [&](const Finding& other) { return other.id == finding.id; };
      if (std::none_of(own.begin(), own.end(), same)) own.push_back(std::move(finding));
    }
  }
  std::stable_sort(own.begin(), own.end(),
                   [](const Finding& a, const Finding& b) { return a.severity < b.severity; });
  if (report.status == Status::ok && has_severity(own, Severity::error)) report.status = Status::failed;
  report.findings = std::move(own);
  return report;
}

}  // namespace

Report explain_logs(const std::vector<fs::path>& paths) {
  LogReader reader;
  std::vector<std::string> notes;
  for (const fs::path& path : paths) {
    std::error_code ignored;
    if (path != "-" && fs::is_directory(path, ignored)) {
      read_job_dir(reader, path, notes);
    } else {
      readers::TextSource text(path);
      read_log_or_report(reader, text);
    }
  }
  Report report = judge_log(reader);
  report.notes.insert(report.notes.end(), notes.begin(), notes.end());
  return report;
}

Findings explain_failed_launch(std::string_view output, const std::string& name) {
  LogReader reader;
  std::string text(output);
  std::erase(text, '\0');
  try {
    readers::TextSource source(name, text);
    reader.read(source);
  } catch (const InputError& reason) {
    reader.know_failed(reason.what());
  }
  reader.know_failed("the launch failed, and its output has no error");
  return judge_log(reader).findings;
}

}  // namespace ncclbench::logs
