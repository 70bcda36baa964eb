#include <fmt/format.h>

#include <filesystem>

#include "results/common/files.hpp"
#include "results/common/text.hpp"
#include "results/diagnose/evidence.hpp"
#include "results/diagnose/rule.hpp"

namespace ncclbench::diagnose::rules {
namespace {

std::string advice_for_failed_write(const Event& event) {
  const std::filesystem::path path = value_of(event.details, "path");
  const bool is_blocked = event.details.contains("blocked");
  if (is_standard_output(path) || path == "/dev/stderr") {
    return is_blocked ? "the program that should read it does not, or its disk does not answer; send it to a "
                        "local file"
                      : "its reader has ended, or its disk is full; with --json FILE a run goes on without "
                        "its table";
  }
  const std::string dir = shell_word(path.has_parent_path() ? path.parent_path().string() : ".");
  return is_blocked
             ? fmt::format(
                   "its file system does not answer, or it is a pipe that nobody reads: findmnt -T {}; "
                   "dmesg -T | grep -iE 'nfs|lustre|not responding'\nor write to a local disk",
                   dir)
             : fmt::format(
                   "check that the directory still exists, and its space, quota and permissions: df -h {0}; "
                   "ls -ld {0}",
                   dir);
}

Findings check_failed_writes(const analysis::ReportIndex& report_index) {
  Findings findings;
  for (const Event* event : report_index.events(ids::run_write_failed)) {
    if (std::ranges::count(findings, event->text, &Finding::summary) > 0) continue;
    // The host is no culprit: the fault is that of the file system or of the pipe's reader.
    findings.push_back(
        {.severity = Severity::error, .summary = event->text, .fix = advice_for_failed_write(*event)});
    if (!event->host.empty())
      add_evidence(findings.back(), Grade::observed, "the writer was on " + event->host);
  }
  return findings;
}

}  // namespace

Rule run_write_failed() {
  return {.id = ids::run_write_failed,
          .title = "ncclbench could not write its output",
          .explanation =
              "A write to a report or to standard output failed, or has not returned. That says nothing "
              "about the "
              "collectives. While a run measures, a report that cannot be saved gives one warning, and the "
              "run goes "
              "on. At the end the verdict is printed first, and this finding follows it on standard error, "
              "with exit "
              "code 3. A run whose standard output is lost stops, unless it also writes a file.",
          .check = check_failed_writes,
          .consequences = {ids::run_hang, ids::run_error}};
}

}  // namespace ncclbench::diagnose::rules
